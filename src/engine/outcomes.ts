import type { Author } from '../adapters/database/events.ts';
import type { AttemptRow, Job } from '../adapters/database/schema.ts';
import type { Transaction } from '../adapters/database/store.ts';
import type { Keyring } from '../adapters/keys/keyring.ts';
import type { ErrorClass, Failure } from '../core/errors.ts';
import { afterFailure } from '../core/retry.ts';
import { isInAttempt, type Step } from '../core/states.ts';
import type { Context } from './context.ts';
import { getAttempt, listAttempts, updateAttempt } from './queries/attempts.ts';
import { advance, getJob } from './queries/jobs.ts';
import { abandonObject } from './queries/objects.ts';
import { quarantine } from './queries/quarantines.ts';

/** Failures that another copy of the document, with its own path and passwords, need not share. */
export const INPUT_SPECIFIC_ERRORS: (ErrorClass | null)[] = ['wrong_password', 'unreadable', 'input_changed'];

interface End {
  row: AttemptRow;
  job: Job;
  pendingSteps: Step[];
  failure: Failure | undefined;
  purgeError: string | undefined;
}

/** Records how an attempt and its purge ended, and moves the job on. */
export async function closeAttempt(context: Context, tx: Transaction, end: End): Promise<Job> {
  const { row, failure, purgeError } = end;
  const job = failure ? await failAttempt(context, tx, end, failure) : end.job;
  return recordPurge(context, tx, { row, job, purgeError });
}

/** Applies the retry policy, unless the job has committed or has been taken from this attempt. */
export async function failAttempt(
  { keyring, settings, worker }: Context,
  tx: Transaction,
  { row, job: known, pendingSteps }: Pick<End, 'row' | 'pendingSteps'> & { job?: Job },
  { errorClass, reason }: Failure,
): Promise<Job> {
  const author = worker.author();
  const job = await getJob(tx.db, row.jobId);
  const failure = { errorClass, reason: keyring.jobKey(job).encrypt(reason) };
  await updateAttempt(tx, row.id, { ...failure, endedAt: author.now });
  await abandonObject(tx, row.id);
  if (job.epoch !== row.epoch || !isInAttempt(job.state)) return job;

  // A repeated upload may have brought the right password, or a sound copy, while this attempt was under way.
  // Even the same request differs once it is encrypted anew.
  const wasUploadRepeated = known && INPUT_SPECIFIC_ERRORS.includes(errorClass) && known.request !== job.request;
  const { step, delay, unknownFailures } = afterFailure(
    job,
    wasUploadRepeated ? 'interrupted' : errorClass,
    settings,
    Math.random(),
  );
  const last: Step = errorClass === 'lease_lost' ? { ...step, reasonCode: 'takeover' } : step;
  const steps = [...(known?.state === job.state ? pendingSteps : []), last];
  const patch = { ...failure, unknownFailures, epoch: job.epoch + 1, readyAt: author.now + delay };
  return (await advance(tx, job, steps, author, patch)) ?? job;
}

/** Releases the reservation, and once no attempt of a committed job can have left plaintext, fills its outbox. */
export async function recordPurge(
  context: Context,
  tx: Transaction,
  { row, job, purgeError }: Pick<End, 'row' | 'job' | 'purgeError'>,
): Promise<Job> {
  const author = context.worker.author();
  const endedAt = row.endedAt ?? author.now;
  if (purgeError !== undefined) {
    // News of a failure can come after another process has purged, and since then only an export can have been written.
    const { purgedAt, attestedBy, draft } = await getAttempt(tx.db, row.id);
    const mayRemain = attestedBy !== null || draft !== null;
    await updateAttempt(tx, row.id, { endedAt, purgeError, purgedAt: mayRemain ? null : purgedAt });
    await quarantine(tx, row.id, author.now);
    tx.counted.push([row.tenant, 'cleanup_failures', 'purge_failed']);
    return job;
  }
  const [, moved] = await Promise.all([
    updateAttempt(tx, row.id, { endedAt, purgedAt: author.now }),
    job.state === 'committed' ? release(context, tx, job, row.id) : job,
  ]);
  return moved;
}

async function release(context: Context, tx: Transaction, job: Job, purgedId: string): Promise<Job> {
  const attempts = job.attempt > 1 ? await listAttempts(tx.db, job.id) : [];
  const others = attempts.filter(({ id }) => id !== purgedId);
  if (others.some(({ purgedAt }) => purgedAt === null)) return job;
  // Written again for the journal, where a process of format version 1 puts no purge that has no event.
  await Promise.all(others.map(({ id, purgedAt }) => updateAttempt(tx, id, { purgedAt })));
  const deliveries = context.hooks.planDeliveries(context, job);
  const steps: Step[] = deliveries.isAwaited ? [{ to: 'purged' }] : [{ to: 'purged' }, { to: 'delivered' }];
  const purged = await advance(tx, job, steps, context.worker.author());
  return purged ? deliveries.save(tx, purged) : getJob(tx.db, job.id);
}

/** Ends a job from outside its attempt. The raised epoch fences out whoever is working on it. */
export function rejectJob(
  tx: Transaction,
  keyring: Keyring,
  job: Job,
  { errorClass, reason }: Failure,
  author: Author,
): Promise<Job | undefined> {
  const patch = { errorClass, reason: keyring.jobKey(job).encrypt(reason), epoch: job.epoch + 1 };
  return advance(tx, job, [{ to: 'rejected', errorClass }], author, patch);
}
