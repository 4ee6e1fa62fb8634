import { chmodSync, existsSync, fstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { withWorkspace } from '../../../src/adapters/workspace/workspace.ts';
import { reconcile } from '../../../src/engine/reconcile.ts';
import { filesIn, scratch } from '../../support/folders.ts';
import { contextIn, openIn } from '../../support/library.ts';

const modeOf = (path) => statSync(path).mode & 0o777;

test('a workspace is private, and is closed and removed even when the work fails', async () => {
  const at = scratch();
  const error = new Error('failed');
  let seen;
  const outcome = await withWorkspace({ directory: at('job'), tempFile: at('temporary') }, 0, async (workspace) => {
    await workspace.openTempFile();
    seen = { modes: [at('job'), workspace.file, at('temporary')].map(modeOf), ...workspace.destination };
    throw error;
  });
  expect(outcome).toEqual({ failed: { error } });
  expect(seen.modes).toEqual([0o700, 0o600, 0o600]);
  for (const descriptor of seen.descriptors) expect(() => fstatSync(descriptor)).toThrow('EBADF');
  expect(readdirSync(at())).toEqual([]);
});

test('a link planted at the name of a file is not written through', async () => {
  const at = scratch();
  symlinkSync(at('elsewhere'), at('temporary'));
  const outcome = await withWorkspace({ directory: null, tempFile: at('temporary') }, 0, ({ openTempFile }) =>
    openTempFile(),
  );
  expect(outcome.failed.error.code).toBe('EEXIST');
  expect(existsSync(at('elsewhere'))).toBe(false);
});

test('reconciliation removes our strays, and nothing else that is in the root or that a link leads to', async () => {
  const at = scratch();
  const context = await contextIn(at);
  context.root.prepare();
  const [stray, link] = [context.root.newDirectory(), context.root.newDirectory()];
  const foreign = `job-00000000-${'0'.repeat(32)}`;
  for (const name of ['outside/keep', `data/work/${foreign}/keep`, 'data/work/notes.txt']) at.write(name, 'keep');
  mkdirSync(stray);
  symlinkSync(at('outside'), `${stray}/inner`);
  symlinkSync(at('outside'), link);

  await reconcile(context);
  expect(readdirSync(at('data/work')).sort()).toEqual([foreign, 'notes.txt']);
  expect(filesIn(at('outside'))).toEqual(['keep']);
});

test('a shared folder is refused as the root, also through a link', async () => {
  const at = scratch();
  mkdirSync(at('open'));
  chmodSync(at('open'), 0o777);
  symlinkSync(tmpdir(), at('link'));
  for (const workRoot of [tmpdir(), at('open'), at('link')]) {
    await expect(openIn(at, { workRoot })).rejects.toThrow(/workRoot: .* is shared/);
  }
});
