import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';

test('the command keeps an original, gives it and its result back, and makes a bundle that verifies offline', async () => {
  const at = scratch();
  const chancery = commandIn(at, { env: { RIGHT: 'secret', WRONG: 'other' } });
  writeFileSync(at('a.pdf'), contract());
  const sealing = ['--keep-original', '--subject', 'C-1042', '--password-env', 'RIGHT', '--json'];
  const [{ jobId, resultSha256 }] = (await chancery('seal', 'a.pdf', ...sealing)).lines;
  rmSync(at('a.pdf'));

  const result = (variable) => chancery('jobs', 'result', jobId, '--out', 'result.pdf', '--password-env', variable);
  expect(await result('WRONG')).toMatchObject({ status: 1, stderr: expect.stringContaining('password') });
  await result('RIGHT');
  await chancery('jobs', 'original', jobId, '--out', 'original.pdf');
  expect([sha256(readFileSync(at('result.pdf'))), readFileSync(at('original.pdf'))]).toEqual([
    resultSha256,
    contract(),
  ]);

  expect((await chancery('jobs', 'bundle', 'C-1042', '--out', 'audit.zip')).status).toBe(0);
  writeFileSync(at('public.pem'), (await chancery('keys', 'export')).stdout);
  const offline = commandIn(at, { env: { CHANCERY_DATA: at('absent') } });
  expect(await offline('verify', 'audit.zip', '--key', 'public.pem')).toMatchObject({
    status: 0,
    stdout: `audit.zip: verified\n    1-a: job ${jobId}. Its result was not kept.\n`,
  });
});
