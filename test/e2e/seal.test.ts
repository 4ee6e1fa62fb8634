import { existsSync, readFileSync, rmSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { contract, makePdf } from '../support/pdf.ts';

const PASSWORDS = ['--password-file', 'passwords.txt'];

function setUp(env = {}) {
  const at = scratch();
  at.write('in/a.pdf', contract());
  at.write('passwords.txt', 'other\r\nsecret\r\n');
  return { at, chancery: commandIn(at, { env }) };
}

test('bad input gets its class and its remedy, no signature and no output, and the batch goes on', async () => {
  const { at, chancery } = setUp();
  at.write('in/certificate.pdf', makePdf({ encryption: { dictionary: { Filter: '/Adobe.PubSec' } } }));
  at.write('in/empty.pdf', '');
  at.write('in/half.pdf', contract().subarray(0, 700));
  at.write('in/locked.pdf', contract('x', 'unknown'));
  at.write('in/text.pdf', 'hello');
  const run = await chancery('seal', 'in', 'missing.pdf', ...PASSWORDS, '--out', 'out', '--evidence', 'ev', '--json');

  expect(run.status).toBe(1);
  expect(Object.fromEntries(run.lines.map(({ file, errorClass }) => [file, errorClass]))).toEqual({
    'in/a.pdf': null,
    'in/certificate.pdf': 'unsupported_encryption',
    'in/empty.pdf': 'not_pdf',
    'in/half.pdf': 'malformed_pdf',
    'in/locked.pdf': 'wrong_password',
    'in/text.pdf': 'not_pdf',
    'missing.pdf': 'unreadable',
  });
  for (const { reason } of run.lines.filter(({ reason }) => reason)) expect(run.stderr).toContain(reason);
  expect([filesIn(at('out')), filesIn(at('ev'))]).toEqual([['a.pdf'], ['a.evidence.json']]);
  expect((await chancery('audit', 'export')).lines.filter(({ to }) => to === 'signed')).toHaveLength(1);
});

test('evidence verifies without a data directory', async () => {
  const { at, chancery } = setUp();
  await chancery('seal', 'in', ...PASSWORDS, '--evidence', 'ev');
  at.write('key.pem', (await chancery('keys', 'export')).stdout);
  rmSync(at('data'), { recursive: true });
  const verify = (...flags) => chancery('verify', 'ev', '--key', 'key.pem', ...flags);
  expect(await verify('--input', 'in/a.pdf', ...PASSWORDS)).toMatchObject({ status: 0 });
  expect(await verify('--file', 'in/a.pdf')).toMatchObject({ status: 1, stdout: expect.stringContaining('NOT') });
  expect(existsSync(at('data'))).toBe(false);
});

test('a job is found by its id, key or file, and the report is safe in a spreadsheet', async () => {
  const { at, chancery } = setUp();
  at.write('list.csv', 'File;Password;ID\r\nin/a.pdf;secret;=1+1\r\n');
  const [{ jobId }] = (await chancery('seal', 'list.csv', '--evidence', 'ev', '--json')).lines;
  for (const ref of [[jobId], ['=1+1'], ['in/a.pdf'], ['--key', '=1+1'], ['--file', 'in/a.pdf']]) {
    expect((await chancery('jobs', 'show', ...ref)).stdout).toContain(jobId);
  }
  expect((await chancery('jobs', 'evidence', jobId)).stdout).toBe(readFileSync(at('ev/in/a.evidence.json'), 'utf8'));
  const report = parse((await chancery('jobs', 'list', '--csv')).stdout, { columns: true, bom: true });
  expect(report).toMatchObject([{ id: jobId, state: 'delivered', key: "'=1+1" }]);
  expect((await chancery('jobs', 'show', 'nothing')).status).toBe(1);
});

test.each([
  [['seal'], 'input'],
  [['seal', 'nowhere'], 'nowhere'],
  [['seal', 'in', '--password-file', 'nothing.txt'], 'nothing.txt'],
  [['seal', 'in', '--out', 'in'], '--out'],
  [['seal', 'in', '--config', 'passwords.txt'], 'not JSON'],
])('%j is wrong usage', async (args, cause) => {
  expect(await setUp().chancery(...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});

test('--exec gets the plaintext and its names as text, but no password, and runs again only on request', async () => {
  const { at, chancery } = setUp({ GIVEN: 'secret' });
  const name = at.write(`odd/$(touch pwned) 'x'.pdf`, contract());
  const exec = 'grep -ac MARKER-TEXT "$CHANCERY_FILE"; echo "$CHANCERY_SOURCE|$CHANCERY_ID|$CHANCERY_JOB|$GIVEN|"';
  const seal = (...flags) => chancery('seal', 'odd', '--password-env', 'GIVEN', '--exec', exec, '--json', ...flags);
  const { lines, stderr } = await seal();
  const printed = `2\n${name}|${lines[0].inputSha256}|${lines[0].jobId}||\n`;
  expect(stderr).toContain(printed);
  expect((await seal()).stderr).not.toContain(printed);
  expect((await seal('--rerun-exec')).stderr).toContain(printed);
  expect([existsSync(at('pwned')), filesIn(at('data/work'))]).toEqual([false, []]);
});

test.each([
  ['test -e once || { touch once; exit 75; }', { state: 'delivered' }],
  ['exit 3', { errorClass: 'exec_failed', resultSha256: null }],
  ['echo >>"$CHANCERY_FILE"', { errorClass: 'exec_failed', resultSha256: null }],
  ['cp "$CHANCERY_FILE" "$CHANCERY_FILE.copy"', { state: 'delivered' }],
])('--exec %j ends as %j, and is purged', async (exec, result) => {
  const { at, chancery } = setUp({ CHANCERY_RETRY_DELAY: '1ms' });
  expect((await chancery('seal', 'in', ...PASSWORDS, '--exec', exec, '--json')).lines).toMatchObject([result]);
  expect(filesIn(at('data/work'))).toEqual([]);
});
