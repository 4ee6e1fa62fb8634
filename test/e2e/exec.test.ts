import { hash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { contract, makePdf, page, stream } from '../support/pdf.ts';

const large = () => makePdf({ objects: { ...page(), 7: stream({}, randomBytes(5 * 2 ** 20)) }, encryption: {} });

function setUp(pdf = contract()) {
  const at = scratch();
  at.write('a.pdf', pdf);
  const env = { GIVEN: 'secret', CHANCERY_ALLOW_DISK_WORKSPACE: 'false', CHANCERY_RETRY_DELAY: '1ms' };
  const chancery = commandIn(at, { env });
  const flags = ['--password-env', 'GIVEN', '--workspace', 'memory', '--json'];
  const seal = (exec, ...more) => chancery('seal', 'a.pdf', ...flags, '--exec', exec, ...more);
  return { at, chancery, seal, digestOf: (name) => hash('sha256', readFileSync(at(name))) };
}

test('a program without a disk gets the whole plaintext on standard input, at each retry and rerun', async () => {
  const { at, seal, digestOf } = setUp(large());
  const exec = 'printenv CHANCERY_FILE && exit 1; test -e once || { head -c 9 >once; exit 75; }; cat >got';
  const [result] = (await seal(exec)).lines;
  expect(result).toMatchObject({ state: 'delivered', resultSha256: digestOf('got') });
  expect(readFileSync(at('got')).length).toBeGreaterThan(5 * 2 ** 20);
  expect((await seal('cat /dev/stdin >again', '--rerun-exec')).status).toBe(0);
  expect(digestOf('again')).toBe(result.resultSha256);
  expect(existsSync(at('data/work')) ? filesIn(at('data/work')) : []).toEqual([]);
});

test('a program that succeeds without reading, and leaves a child behind, holds nothing up', async () => {
  const { lines } = await setUp(large()).seal('exec 5<&0; sleep 600 <&5 &');
  expect(lines).toMatchObject([{ state: 'delivered' }]);
});

test('with --embed, standard input has the document before its signature', async () => {
  const { at, seal, digestOf } = setUp();
  expect((await seal('cat >got', '--embed')).status).toBe(0);
  expect((await seal('cat >again', '--embed', '--rerun-exec')).status).toBe(0);
  expect(readFileSync(at('got'), 'latin1')).toContain('MARKER-TEXT');
  expect(digestOf('again')).toBe(digestOf('got'));
});

test("a failing program's last line is shown and is the reason, but is neither in the log nor stored in the clear", async () => {
  const { at, chancery, seal } = setUp();
  const exec = String.raw`echo first >/dev/stderr; printf '\033[31mNo supplier\aMüller\033[0m\r\n\n' >&2; echo out; exit 3`;
  const { lines, stderr } = await seal(exec);
  const reason = 'Your program exited with status 3: No supplier Müller';
  expect(lines).toMatchObject([{ errorClass: 'exec_failed', reason }]);
  for (const printed of ['first\n', 'out\n', '\x1b[31mNo supplier']) expect(stderr).toContain(printed);
  const log = (await chancery('audit', 'export')).stdout;
  expect([log.includes('exec_failed'), log.includes('No supplier')]).toEqual([true, false]);
  expect(filesIn(at('data')).filter((name) => readFileSync(at(`data/${name}`)).includes('No supplier'))).toEqual([]);
});

test.each([
  ['exit 2', 'Your program exited with status 2. See its output, then run the command again.'],
  ['printf %0999d 0 >&2; exit 1', `Your program exited with status 1: ${'0'.repeat(299)}…`],
  ['kill -s KILL $$', 'Your program was ended by SIGKILL. See its output, then run the command again.'],
])('--exec %j has a reason of bounded length', async (exec, reason) => {
  expect((await setUp().seal(exec)).lines).toMatchObject([{ errorClass: 'exec_failed', reason }]);
});
