import { basename } from 'node:path';
import type { AttemptRow } from '../adapters/database/schema.ts';
import { removeSocket } from '../adapters/libreoffice/pipe.ts';
import { isProvablyDead } from '../adapters/system/liveness.ts';
import { purge } from '../adapters/workspace/workspace.ts';
import type { Failure } from '../core/errors.ts';
import type { Context } from './context.ts';
import { failAttempt, recordPurge } from './outcomes.ts';
import { getAttempt, HOST_LOST, unpurgedAttempts, updateAttempt } from './queries/attempts.ts';
import { getJob } from './queries/jobs.ts';
import { openQuarantines } from './queries/quarantines.ts';

const ABANDONED: Failure = {
  errorClass: 'lease_lost',
  reason:
    'The worker stopped in the middle of the job, or lost the database. An upload is retried by a worker, and a local file when it is submitted again.',
};

/**
 * Purges what stopped workers left behind, and repairs their jobs from the record: a committed job is
 * finished, and any other is queued again. Gives the directories of ours, on no record, that would not go.
 */
export async function reconcile(context: Context): Promise<string[]> {
  const { store, worker, root } = context;
  // A directory is on record before it exists. So one that is listed first, and then not on record, is a stray.
  const listed = root.directories();
  const unpurged = await store.read(unpurgedAttempts);

  const stuck: string[] = [];
  async function purgeStray(directory: string): Promise<void> {
    if (await purge({ directory, tempFile: null })) stuck.push(directory);
    else worker.repairs.noteStray();
  }
  for (const directory of root.abandoned()) await Promise.all([purgeStray(directory), removeSocket(directory)]);
  // These go first: a repair may wait for the store, or release a job.
  const recorded = new Set(unpurged.map(({ directory }) => basename(directory ?? '')));
  for (const directory of listed.filter((path) => !recorded.has(basename(path)))) await purgeStray(directory);

  const repairs = unpurged.map(async (attempt) => {
    if (worker.leases.has(attempt.id)) return;
    const dead = isProvablyDead(attempt, worker.processSpace);
    const isBeyondReach = attempt.hostId !== worker.hostId && (attempt.directory ?? attempt.draft) !== null;
    if (isBeyondReach ? !isStranded(context, attempt, dead) : isHeld(context, attempt, dead)) return;
    await (isBeyondReach ? strand : repair)(context, attempt.id, dead);
  });
  const failed = (await Promise.allSettled(repairs)).find((outcome) => outcome.status === 'rejected');
  worker.quarantined =
    (await store.read(openQuarantines)).some(({ hostId }) => hostId === worker.hostId) || stuck.length > 0;
  if (failed) throw failed.reason;
  return stuck;
}

type Progress = Pick<AttemptRow, 'leaseUntil' | 'endedAt' | 'purgeError'>;

const isHeld = ({ clock }: Context, { endedAt, leaseUntil }: Progress, dead: boolean): boolean =>
  endedAt === null && !dead && leaseUntil > clock.now();

/** Whether another host's attempt has become an incident. A host can also be lost between its fence and its purge. */
function isStranded(context: Context, attempt: Progress, dead: boolean): boolean {
  if (attempt.endedAt === null) return !isHeld(context, attempt, dead);
  return attempt.purgeError === null && attempt.endedAt + context.settings.lease <= context.clock.now();
}

/** Frees the job of an attempt whose temporary paths only another host can purge. Until one does, the job stops at `committed`. */
function strand(context: Context, attemptId: string, dead: boolean): Promise<void> {
  return context.store.write(async (tx) => {
    const row = await getAttempt(tx.db, attemptId);
    if (row.purgedAt !== null || !isStranded(context, row, dead)) return;
    context.worker.repairs.note(await getJob(tx.db, row.jobId));
    if (row.endedAt === null) await failAttempt(context, tx, { row, pendingSteps: [] }, ABANDONED);
    await updateAttempt(tx, row.id, { purgeError: HOST_LOST });
    tx.counted.push([row.tenant, 'cleanup_failures', 'host_lost']);
  });
}

/** Fences first and purges second, so that nothing is taken from a worker whose lease stands. */
async function repair(context: Context, attemptId: string, dead: boolean): Promise<void> {
  const { store, keyring, root } = context;
  const fenced = await store.write(async (tx) => {
    const row = await getAttempt(tx.db, attemptId);
    if (row.purgedAt !== null || isHeld(context, row, dead)) return undefined;
    const job = await getJob(tx.db, row.jobId);
    context.worker.repairs.note(job);
    if (row.endedAt !== null) return { row, job };
    return { row, job: await failAttempt(context, tx, { row, pendingSteps: [] }, ABANDONED) };
  });
  if (!fenced) return;
  const { row, job } = fenced;
  const tempFile = row.draft === null ? null : keyring.jobKey(job).decrypt(row.draft);
  // The root may have been moved with the data directory, or set to another folder.
  const here = root.directories().find((path) => basename(path) === basename(row.directory ?? '')) ?? null;
  const purgeError =
    (await purge({ directory: row.directory, tempFile })) ?? (await purge({ directory: here, tempFile: null }));
  if (purgeError !== undefined && purgeError === row.purgeError) return;
  await store.write(async (tx) => recordPurge(context, tx, { row, job: await getJob(tx.db, job.id), purgeError }));
}
