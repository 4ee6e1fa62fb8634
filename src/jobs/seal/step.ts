import { classify, type ErrorClass, type Failure, JobError } from '../../lifecycle/errors.ts';
import { afterFailure } from '../../lifecycle/retry.ts';
import { getJob } from '../../store/jobs.ts';
import { JOB_SCHEMA_VERSION } from '../../store/schema.ts';
import { accept } from './accept.ts';
import { attemptSeal, reproduceSeal } from './attempt.ts';
import type { Item, Run } from './run.ts';

export type Progress = 'finished' | 'waiting';

const POLL = 100;

/** Rejections that another copy of the document, with its own path and passwords, need not share. */
const PARTICULAR: (ErrorClass | null)[] = ['wrong_password', 'unreadable', 'input_changed'];

const QUARANTINED: Failure = {
  errorClass: 'cleanup_failed',
  reason:
    'Decrypted files could not be removed, so no more work is admitted. See "chancery quarantine list", mend the cause, then run "chancery quarantine release".',
};

const NEEDS_PROGRAM: Failure = {
  errorClass: 'key_conflict',
  reason:
    'The unfinished job was submitted with --exec. Run it with --exec again, or end it with "chancery jobs reject".',
};

const TOO_NEW: Failure = {
  errorClass: 'key_conflict',
  reason: 'The unfinished job was submitted by a newer version of Chancery. Finish it with that version.',
};

/** Takes a document as far as it can go without waiting. */
export async function step(run: Run, item: Item): Promise<Progress> {
  const { store, worker, clock } = run.context;
  if (item.conflict) return 'finished';
  if (item.wakeAt > 0) item.job = await store.read((db) => getJob(db, item.job.id));

  if (item.job.state === 'accepted' && !worker.quarantined) {
    if (item.job.schemaVersion > JOB_SCHEMA_VERSION) return fail(item, TOO_NEW);
    if (item.job.needsProgram && !run.hasProgram) {
      const othersTurn = item.job.workerId !== worker.id && (await worker.sees(item.job.workerId));
      if (!othersTurn) return fail(item, NEEDS_PROGRAM);
    } else if (item.job.readyAt <= clock.now()) {
      const { job, ran, purgeError } = await attemptSeal(run, item);
      item.job = job;
      item.tried ||= ran;
      if (purgeError) return fail(item, QUARANTINED);
    }
  }

  const { job } = item;
  if (job.state === 'delivered') return deliver(run, item);
  if (job.state === 'rejected' && !item.tried && PARTICULAR.includes(job.errorClass)) return resubmit(run, item);
  if (job.state === 'rejected' || job.state === 'parked') return 'finished';
  // A job that this run has signed, or another run is working on, may yet finish.
  if (worker.quarantined && (job.state === 'accepted' || job.state === 'committed')) return fail(item, QUARANTINED);
  if (job.state === 'accepted' && job.errorClass === 'retry_requested')
    run.notice('Your program asked for a retry. Waiting.');
  if (job.state === 'accepted' && job.errorClass === 'unavailable') run.notice('A resource is unavailable. Retrying.');
  return wait(
    item,
    job.state === 'accepted' && job.readyAt > clock.now()
      ? Math.min(job.readyAt, job.deadline, clock.now() + 10 * POLL)
      : clock.now() + POLL,
  );
}

/** Whatever this run was asked for and the job's own attempt did not give it, is derived again. */
async function deliver(run: Run, item: Item): Promise<Progress> {
  const { settings, clock, worker } = run.context;
  const withProgram = run.hasProgram && run.options.rerunExec === true && !item.programRan;
  if (!withProgram && (run.out === undefined || item.exported)) return 'finished';

  const end = await reproduceSeal(run, item, withProgram).catch((error) => {
    if (!(error instanceof JobError)) throw error;
    return { ran: true, failure: classify(error), purgeError: undefined };
  });
  if (end.purgeError || (!end.ran && worker.quarantined)) return fail(item, QUARANTINED);
  if (!end.failure) return 'finished';

  // The job is over, so the retry policy is applied here and not on its record.
  const { attempt, unknownFailures, since } = item.reproductions ?? {
    attempt: 1,
    unknownFailures: 0,
    since: clock.now(),
  };
  const verdict = afterFailure({ attempt, unknownFailures }, end.failure.errorClass, settings, Math.random());
  if (verdict.step.to !== 'accepted' || clock.now() - since > settings.deadline) return fail(item, end.failure);
  item.reproductions = { attempt: attempt + 1, unknownFailures: verdict.unknownFailures, since };
  return wait(item, clock.now() + verdict.delay);
}

export async function resubmit(run: Run, item: Item): Promise<Progress> {
  const [fresh] = await accept(run, [item.document]);
  Object.assign(item, { failure: undefined, stamp: undefined, tried: false }, fresh);
  return step(run, item);
}

function fail(item: Item, failure: Failure): Progress {
  item.failure = failure;
  return 'finished';
}

function wait(item: Item, until: number): Progress {
  item.wakeAt = until;
  return 'waiting';
}
