import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { purge } from '../../adapters/workspace/workspace.ts';
import { reconcile } from '../../engine/reconcile.ts';
import { listFindings } from '../../features/monitoring/findings.ts';
import { ensure, type Stage } from './stage.ts';
import { stall } from './stall.ts';

export async function abandonedPlaintext(stage: Stage): Promise<string> {
  const { context } = stage;
  const specimen = await stage.specimen();
  const { jobId, file, abandon } = await stall(stage, specimen, 'decrypted');
  ensure(
    !file || (await readFile(file)).includes(specimen.id),
    'The job directory does not hold the decrypted document.',
  );
  ensure(await wouldAlert(stage, jobId), 'Plaintext that outlasts its window would raise no alert.');

  await abandon();
  await reconcile(context);
  ensure(!file || !existsSync(file), 'Abandoned plaintext was not removed.');
  ensure(!(await wouldAlert(stage, jobId)), 'The alert would go on after the plaintext was removed.');
  if (!stage.onDisk) return 'An abandoned attempt was detected and closed. The disk workspace is forbidden here.';
  await strayDirectory(stage);
  return 'Plaintext that a worker abandoned was detected and removed, and so was a directory on no record.';
}

/** Asks the evaluator's own rule about a time past the window. Nothing is recorded or sent. */
async function wouldAlert({ context, caller }: Stage, jobId: string): Promise<boolean> {
  const later = context.clock.now() + context.settings.plaintextWindow + 1;
  return (await listFindings(context, caller.tenant, 'plaintext_overdue', later)).some(
    (found) => found.jobId === jobId,
  );
}

/** It stays empty, since a running worker may be the one to remove it, at any moment. */
async function strayDirectory({ context }: Stage): Promise<void> {
  const directory = context.root.newDirectory();
  await mkdir(directory, { mode: 0o700 });
  try {
    await reconcile(context);
    ensure(!existsSync(directory), 'A job directory that is on no record was not removed.');
  } finally {
    await purge({ directory, tempFile: null });
  }
}
