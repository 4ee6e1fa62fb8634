import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../src/http/index.ts';
import { verifyPdf } from '../../../src/index.ts';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';

const inProject = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

test('with a mistyped --data, a command that needs an installation says so and makes nothing', async () => {
  const at = scratch();
  const chancery = commandIn(at);
  for (const command of [
    'jobs list',
    'alerts',
    'audit verify',
    'retention run',
    'backup a.backup',
    'keys rotate master',
  ]) {
    const run = await chancery(...command.split(' '), '--data', 'dtaa');
    expect(run, command).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`no installation in ${at('dtaa')}`),
    });
  }
  expect(existsSync(at('dtaa'))).toBe(false);
  expect((await chancery('keys', 'export')).stderr).toBe(`Made a new installation in ${at('data')}.\n`);
  expect((await chancery('keys', 'export')).stderr).toBe('');
});

test("a password file's line opens a document with or without the space around it", async () => {
  const at = scratch();
  const inputs = [at.write('a.pdf', contract('a', 'tulip')), at.write('b.pdf', contract('b', 'rose '))];
  const passwordFile = at.write('passwords.txt', 'tulip  \r\nrose \r\n');
  expect(await (await openIn(at)).seal(inputs, { passwordFile })).toMatchObject([
    { errorClass: null },
    { errorClass: null },
  ]);
});

test('the library warns of an option that it does not know, and goes on', async () => {
  const at = scratch();
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await (await serve({ data: at('data'), api: false, port: 8443, settings: { logLevel: 'silent' } })).close();
  const file = at.write('a.pdf', contract());
  const chancery = await openIn(at);
  await chancery.seal(file, { password: 'secret', out: undefined });
  await chancery.retention.erase(file, { dryrun: true });
  await chancery.backups.create(at('a.backup'), { lifetime: '1y' });
  await verifyPdf(file, { key: 'public.pem' });
  expect(warn.mock.calls.map(([message]) => message)).toEqual([
    'serve() has no option "port", and ignores it. It is a setting: pass { settings: { port } }.',
    'seal() has no option "password", and ignores it. Did you mean passwords?',
    'retention.erase() has no option "dryrun", and ignores it. Did you mean dryRun?',
    'backups.create() has no option "lifetime", and ignores it.',
    'verifyPdf() has no option "key", and ignores it.',
  ]);
});

test('the command gives the library no option that it would warn of', async () => {
  const at = scratch();
  const chancery = commandIn(at);
  at.write('a.pdf', contract('Lease', ''));
  for (const line of ['seal a.pdf --embed --out out --json', 'verify out --json', 'retention run', 'jobs list --csv']) {
    const { stdout, stderr } = await chancery(...line.split(' '));
    expect([line, stdout, stderr]).toEqual([line, expect.stringMatching(/./), expect.not.stringContaining('Warning')]);
  }
});

test('the types refuse such an option, even in a variable', () => {
  const at = scratch();
  const program = `import { open } from '${inProject('dist/index.js')}';
import { serve } from '${inProject('dist/http/index.js')}';
const [right, wrong] = [{ data: 'data' }, { data: 'data', port: 8443 }];
await serve(right);
await (await open()).seal('in', { onResult: ({ file }) => void file.length });
await serve(wrong);
await open(wrong);
`;
  const flags = [
    '--ignoreConfig',
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--pretty',
    'false',
  ];
  const { stdout } = spawnSync(inProject('node_modules/.bin/tsc'), [...flags, at.write('program.mts', program)], {
    encoding: 'utf8',
  });
  expect(stdout.match(/program\.mts\(\d+/g)).toEqual(['program.mts(6', 'program.mts(7']);
});
