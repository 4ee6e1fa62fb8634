import { JOB_SCHEMA_VERSION } from '../../adapters/database/scope.ts';
import { classify, type Failure, JobError } from '../../core/errors.ts';
import { afterFailure } from '../../core/retry.ts';
import { decryptReason, decryptSpec } from '../../engine/details.ts';
import { keepOriginal } from '../../engine/originals.ts';
import { INPUT_SPECIFIC_ERRORS } from '../../engine/outcomes.ts';
import { strandedAttempts } from '../../engine/queries/attempts.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { NEEDS_PROGRAM } from '../../engine/submit.ts';
import { SIGNING_OFF } from '../../engine/worker.ts';
import { explainWaiting } from '../../features/delivery/causes.ts';
import { acceptGroup } from './accept.ts';
import type { BatchPlan, Item, Run } from './run.ts';

export type Progress = 'finished' | 'waiting';

const POLL = 100;

const QUARANTINED: Failure = {
  errorClass: 'cleanup_failed',
  reason:
    'Decrypted files could not be removed, so no more work is admitted. See "chancery quarantine list", mend the cause, then run "chancery quarantine release".',
};

const STRANDED: Failure = {
  errorClass: 'cleanup_failed',
  reason: 'The job is signed, but another host may still hold its plaintext. See "chancery quarantine list".',
};

const TOO_NEW: Failure = {
  errorClass: 'key_conflict',
  reason: 'The unfinished job was submitted by a newer version of Chancery. Finish it with that version.',
};

/** Takes a task as far as it can go without waiting. */
export async function step(run: Run, item: Item, batchPlan: BatchPlan): Promise<Progress> {
  const { store, worker } = run.context;
  if (item.conflict) return 'finished';
  if (item.wakeAt > 0) item.job = await store.read((db) => getJob(db, item.job.id));
  const obstacle = item.job.state === 'accepted' && !worker.quarantined && (await tryJob(run, item, batchPlan));
  if (obstacle) return fail(item, obstacle);

  if (item.job.state === 'purged' || (item.job.state === 'delivered' && item.job.order !== null))
    await sendFor(run, item);

  const { state, errorClass } = item.job;
  if (state === 'delivered') return deliver(run, item);
  if (state === 'rejected' && !item.tried && INPUT_SPECIFIC_ERRORS.includes(errorClass))
    return resubmit(run, item, batchPlan);
  if (state === 'rejected' || state === 'parked') {
    // This run may have made no attempt, as when the file fails for the same cause as before.
    if (item.job.inputSha256 !== null) await keep(run, item);
    return 'finished';
  }
  if (worker.quarantined && (state === 'accepted' || state === 'committed')) return fail(item, QUARANTINED);
  if (state === 'committed' && (await isStranded(run, item))) return fail(item, STRANDED);
  // While the journal is down, nobody can move the job on, though reading it still works.
  if (state !== 'accepted') await store.flushJournal();
  return waitForJob(run, item);
}

/** Makes an attempt if it is due and this run may. Gives what keeps this run from ever finishing the job. */
async function tryJob(run: Run, item: Item, batchPlan: BatchPlan): Promise<Failure | undefined> {
  const { worker, clock } = run.context;
  const { schemaVersion, needsProgram, workerId, readyAt } = item.job;
  if (worker.isSigningOff) return { errorClass: 'unavailable', reason: SIGNING_OFF };
  if (schemaVersion > JOB_SCHEMA_VERSION) return TOO_NEW;
  if (needsProgram && !batchPlan.hasProgram) {
    return workerId !== worker.id && (await worker.isAlive(workerId))
      ? undefined
      : { errorClass: 'key_conflict', reason: NEEDS_PROGRAM };
  }
  if (readyAt > clock.now()) return undefined;
  // If the file is at fault, the attempt finds that too, and rejects the job for it.
  await keep(run, item);
  const { job, ran, purgeError } = await item.task.attempt(item);
  item.job = job;
  item.tried ||= ran;
  return purgeError ? QUARANTINED : undefined;
}

/** It comes before the attempt, so that no crash leaves a signed job without its original. Gives why it failed. */
async function keep({ context, notice }: Run, item: Item): Promise<Failure | undefined> {
  const { task, job } = item;
  if (!task.withOriginal || item.keptFor === job.id) return undefined;
  try {
    if (!(await task.withOriginal(item, (input) => keepOriginal(context, job.id, input))))
      notice(`${task.file}: The inputs of job ${job.id} have been deleted, so its original is not kept again.`);
    item.keptFor = job.id;
    return undefined;
  } catch (error) {
    const failure = classify(error);
    if (INPUT_SPECIFIC_ERRORS.includes(failure.errorClass)) return failure;
    // A full volume is waited out, as it is in an attempt.
    throw failure.errorClass === 'unavailable' ? new JobError('unavailable', failure.reason, { cause: error }) : error;
  }
}

/** A command has no outbox worker beside it, so it sends its own job's messages. */
async function sendFor({ context, signal, notice }: Run, item: Item): Promise<void> {
  const spec =
    item.job.workingKey === null ? undefined : decryptSpec<{ recipients?: unknown[] }>(context.keyring, item.job);
  if (!spec?.recipients?.length) return;
  const { sendDue } = await import('../../features/delivery/outbox.ts');
  await sendDue(context, item.job.id, signal);
  item.job = await context.store.read((db) => getJob(db, item.job.id));
  if (item.job.state !== 'purged') return;
  for (const cause of await context.store.read((db) => explainWaiting(db, item.job.id))) notice(cause);
}

async function isStranded({ context: { store, worker } }: Run, { job }: Item): Promise<boolean> {
  return (await store.read(strandedAttempts)).some(({ jobId, hostId }) => jobId === job.id && hostId !== worker.hostId);
}

/** The job is backing off, or another process is working on it. */
function waitForJob({ context: { clock, keyring }, notice }: Run, item: Item): Progress {
  const { state, errorClass, readyAt, deadline } = item.job;
  if (state !== 'accepted') return wait(item, clock.now() + POLL);
  if (errorClass === 'retry_requested') notice('Your program asked for a retry. Waiting.');
  if (errorClass === 'unavailable')
    notice(`${decryptReason(keyring, item.job) ?? 'A resource is unavailable.'} Retrying.`);
  return wait(item, readyAt > clock.now() ? Math.min(readyAt, deadline, clock.now() + 10 * POLL) : clock.now() + POLL);
}

async function deliver(run: Run, item: Item): Promise<Progress> {
  const { settings, clock, worker } = run.context;
  const unkept = await keep(run, item);
  if (unkept) return fail(item, unkept);
  const end = await item.task.reproduce(item)?.catch((error) => {
    if (!(error instanceof JobError)) throw error;
    return { ran: true, failure: classify(error), purgeError: undefined };
  });
  if (!end) return 'finished';
  if (end.purgeError || (!end.ran && worker.quarantined)) return fail(item, QUARANTINED);
  if (!end.failure) return 'finished';

  // The job is over, so the retry policy is applied here and not on its record.
  item.reproductions ??= { attempt: 1, unknownFailures: 0, since: clock.now() };
  const { attempt, unknownFailures, since } = item.reproductions;
  const verdict = afterFailure({ attempt, unknownFailures }, end.failure.errorClass, settings, Math.random());
  if (verdict.step.to !== 'accepted' || clock.now() - since > settings.deadline) return fail(item, end.failure);
  item.reproductions = { attempt: attempt + 1, unknownFailures: verdict.unknownFailures, since };
  return wait(item, clock.now() + verdict.delay);
}

export async function resubmit(run: Run, item: Item, batchPlan: BatchPlan): Promise<Progress> {
  const [fresh] = await acceptGroup(run, [item.task], item.position, true);
  Object.assign(item, { failure: undefined, tried: false }, fresh, { failedBefore: item.failedBefore });
  return step(run, item, batchPlan);
}

function fail(item: Item, failure: Failure): Progress {
  item.failure = failure;
  return 'finished';
}

function wait(item: Item, until: number): Progress {
  item.wakeAt = until;
  return 'waiting';
}
