import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { reconcile } from '../../jobs/reconcile.ts';
import { getAttempt, unpurgedAttempts } from '../../store/attempts.ts';
import { purge } from '../../workspace/workspace.ts';
import { ensure, type Stage } from './stage.ts';
import { stall } from './stall.ts';

export async function abandonedPlaintext(stage: Stage): Promise<string> {
  const { context } = stage;
  const specimen = await stage.specimen();
  const { attemptId, file, abandon } = await stall(stage, specimen, 'decrypted');
  ensure(
    !file || (await readFile(file)).includes(specimen.id),
    'The job directory does not hold the decrypted document.',
  );
  const known = await context.store.read(unpurgedAttempts);
  ensure(
    known.some(({ id }) => id === attemptId),
    'Plaintext exists that is on no record.',
  );

  await abandon();
  await reconcile(context);
  ensure(!file || !existsSync(file), 'Abandoned plaintext was not removed.');
  const { purgedAt } = await context.store.read((db) => getAttempt(db, attemptId));
  ensure(purgedAt !== null, 'The purge of an abandoned attempt is not on record.');
  if (!stage.onDisk) return 'An abandoned attempt was detected and closed. The disk workspace is forbidden here.';
  await strayDirectory(stage);
  return 'Plaintext that a worker abandoned was detected and removed, and so was a directory on no record.';
}

/** It stays empty, since a running worker may be the one to remove it, at any moment. */
async function strayDirectory({ context }: Stage): Promise<void> {
  const directory = context.root.newDirectory();
  await mkdir(directory, { mode: 0o700 });
  try {
    await reconcile(context);
    ensure(!existsSync(directory), 'A job directory that is on no record was not removed.');
  } finally {
    await purge({ directory, draft: null });
  }
}
