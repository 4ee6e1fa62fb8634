import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The first block of code under a heading of the manual. */
function example(page, heading) {
  const text = readFileSync(inProject(page), 'utf8');
  return /```\w+\n(.*?)```/s.exec(text.slice(text.indexOf(`# ${heading}\n`)))[1];
}

needing('openssl')("the manual's recipe verifies evidence with openssl alone, and notices changes", async () => {
  const at = scratch();
  const chancery = commandIn(at);
  await chancery('seal', at.write('in/contract.pdf', contract('x', '')), '--evidence', '.', '--out', 'out');
  at.write('public.pem', (await chancery('keys', 'export')).stdout);
  const recipe = () => spawnSync('sh', ['-ec', example('docs/formats.md', 'Verifying with OpenSSL')], { cwd: at() });
  const [result, evidence] = ['out/contract.pdf', 'contract.evidence.json'].map((name) => readFileSync(at(name)));

  expect(recipe().status).toBe(0);
  at.write('out/contract.pdf', `${result} `);
  expect(recipe().status).not.toBe(0);
  at.write('out/contract.pdf', result);
  const { payload } = JSON.parse(evidence);
  at.write('contract.evidence.json', `${evidence}`.replace(payload, btoa(`${atob(payload)} `)));
  expect(recipe().status).not.toBe(0);
});

test("the manual's library example runs", () => {
  const at = scratch();
  at.write('contracts/a.pdf', contract());
  at.write('passwords.txt', 'secret');
  const code = example('docs/library.md', 'Sealing').replace("'chancery'", `'${inProject('dist/index.js')}'`);
  const run = spawnSync(process.execPath, [at.write('example.mjs', code)], { cwd: at(), encoding: 'utf8' });
  expect(run).toMatchObject({ status: 0, stdout: expect.stringContaining('verified: true') });
});

test('the demo seals its examples and verifies them, twice over', () => {
  const at = scratch();
  for (const _run of [1, 2]) {
    const run = spawnSync(process.execPath, [inProject('examples/demo.js')], { cwd: at(), encoding: 'utf8' });
    expect(run).toMatchObject({ status: 0, stderr: expect.stringContaining('3 of 3 files verified') });
  }
  expect(filesIn(at('demo-output/evidence'))).toHaveLength(3);
});
