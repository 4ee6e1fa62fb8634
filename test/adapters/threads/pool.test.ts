import { expect, onTestFinished, test } from 'vitest';
import { Pool } from '../../../src/adapters/threads/pool.ts';
import { scratch, sha256 } from '../../support/folders.ts';
import { contract } from '../../support/pdf.ts';

/** One thread, a task that would take it minutes, and one that takes no time. */
function setUp(pdfTimeLimit) {
  const pool = new Pool({ threads: 1, pdfTimeLimit });
  onTestFinished(() => pool.close());
  const bytes = contract('x', 'secret', 6);
  const input = { path: scratch().write('a.pdf', bytes), sha256: sha256(bytes), size: bytes.length };
  const passwords = Array.from({ length: 200_000 }, (_, index) => `guess ${index}`);
  return {
    slow: (signal) => pool.run('inspect', { input, passwords }, { signal }),
    decrypt: (given = passwords) =>
      pool.run('decrypt', { input, passwords: given, format: '1', destination: { descriptors: [] } }),
    quick: () => pool.run('inspect', { input, passwords: ['secret'] }),
  };
}

test('a task is killed at its time limit, and the one behind it still runs', async () => {
  const { slow, quick } = setUp(3000);
  const [killed, behind] = await Promise.allSettled([slow(), quick()]);
  expect(killed.reason).toMatchObject({ errorClass: 'timed_out' });
  expect(behind.value).toMatchObject({ pages: 1 });
});

test('a running task can be cancelled', async () => {
  const { slow, quick } = setUp(600_000);
  const stop = new AbortController();
  const [first, running] = [quick(), slow(stop.signal)];
  await first;
  stop.abort(new Error('stopped'));
  await expect(running).rejects.toThrow('stopped');
  expect(await quick()).toMatchObject({ pages: 1 });
});

test('the time limit falls on the slow task, not on one before it whose reply was held', async () => {
  const { decrypt } = setUp(3000);
  const [before, killed] = await Promise.allSettled([decrypt(['secret']), decrypt()]);
  expect([before.value, killed.reason]).toMatchObject([{ pages: 1 }, { errorClass: 'timed_out' }]);
});
