import { v7 as uuid } from 'uuid';
import type { AttemptRow, Job } from '../adapters/database/schema.ts';
import { insert } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import { type TempPaths, type Workspace, withWorkspace } from '../adapters/workspace/workspace.ts';
import { unlessAborted } from '../core/abort.ts';
import { random } from '../core/encryption.ts';
import { classify, type Failure, JobError } from '../core/errors.ts';
import type { State, Step } from '../core/states.ts';
import { claimWithDisk, exceedsBudget, type Need } from './admission.ts';
import type { Context } from './context.ts';
import { MISSED_DEADLINE } from './deadlines.ts';
import { closeAttempt, rejectJob } from './outcomes.ts';
import { getAttempt } from './queries/attempts.ts';
import { advance, getJob, type JobPatch } from './queries/jobs.ts';
import { declareObjects } from './queries/objects.ts';
import type { Semaphore } from './semaphore.ts';
import { leaseLostError } from './worker.ts';

export interface AttemptPlan extends Need {
  tempPaths: TempPaths;
  /** The size of the plaintext's copy in memory, if the work needs one. */
  copyBytes: number;
  /** Whether it writes a vault object. That has the attempt's id. */
  makesObject: boolean;
  signal: AbortSignal;
  onWait?(): void;
  /** Called once the plaintext is gone, and only the records are left to write. */
  onPurge?: (() => void) | undefined;
  /** Where it waits its turn before it reserves anything, if few of its sort can work at once. */
  line?: Semaphore | undefined;
}

export interface AttemptEnd {
  job: Job;
  /** False if the job was not this worker's to take. */
  ran: boolean;
  failure?: Failure | undefined;
  purgeError?: string | undefined;
}

/** For an attempt that only reproduces a result, and whose caller waits for it: throws whatever kept it from that. */
export function assertRan({ ran, failure, purgeError }: AttemptEnd): void {
  if (!ran || purgeError !== undefined) {
    const reason = 'Temporary files could not be removed, so no more work is admitted. See "chancery quarantine list".';
    throw new JobError('cleanup_failed', reason);
  }
  if (failure) throw new JobError(failure.errorClass, failure.reason);
}

interface SaveOptions {
  patch?: JobPatch;
  journal?: 'later' | undefined;
}

/** One worker's hold on a job, from the claim to the purge. */
export class Attempt {
  readonly id: string;
  job: Job;
  /** Aborts on cancellation, at the end of the plaintext window or the deadline, and when fenced out. */
  readonly signal: AbortSignal;
  /** Transitions that have happened, and travel with the next write. */
  pendingSteps: Step[] = [];
  readonly #context: Context;

  constructor(context: Context, id: string, job: Job, signal: AbortSignal) {
    this.id = id;
    this.#context = context;
    this.job = job;
    this.signal = signal;
  }

  reach(to: State): void {
    this.pendingSteps.push({ to, at: this.#context.clock.now() });
  }

  /** Makes the transitions so far durable, together with `more`. Throws if the job is no longer ours. */
  save(more?: (tx: Transaction) => Promise<void>, { patch, journal }: SaveOptions = {}): Promise<void> {
    return this.write(async (tx, job) => {
      const advanced = await advance(tx, job, this.pendingSteps, this.#context.worker.author(), patch);
      if (advanced) await more?.(tx);
      return advanced;
    }, journal);
  }

  /** An abort does not wait for the store, so that nothing delays the purge. The write may still take effect. */
  async write(change: (tx: Transaction, job: Job) => Promise<Job | undefined>, journal?: 'later'): Promise<void> {
    // A correction changes the jobs that it supersedes too.
    const locks = this.job.supersedes ? undefined : [this.job];
    const changed = await unlessAborted(this.signal, () =>
      this.#context.store.write((tx) => change(tx, this.job), { locks, journal }),
    );
    if (!changed) throw leaseLostError();
    this.job = changed;
    this.pendingSteps = [];
  }
}

/**
 * Reserves, claims, runs `work` in a workspace, purges, records the end, and releases. For a job that is
 * `delivered` already, the attempt only reproduces its result, and leaves the job as it is.
 */
export async function runAttempt(
  context: Context,
  job: Job,
  plan: AttemptPlan,
  work: (attempt: Attempt, workspace: Workspace) => Promise<void>,
): Promise<AttemptEnd> {
  const { store, worker } = context;
  const tooLarge = exceedsBudget(context, plan);
  if (tooLarge) return refuse(context, job, tooLarge);

  const releaseMemory = await context.memory.acquire(plan.memoryBytes, plan.signal);
  const id = uuid({ random: random(16) });
  const lease = { controller: new AbortController(), granted: false };
  worker.leases.set(id, lease);
  try {
    const claim = (tx: Transaction) => claimJob(context, tx, { id, job, plan });
    // After a restore, a job directory is found without its record. A file in the user's folder is not.
    const journal = plan.tempPaths.tempFile === null ? 'later' : undefined;
    const claimed = await (plan.diskBytes > 0
      ? claimWithDisk(context, { job, journal, ...plan }, claim)
      : store.write(claim, { locks: [job], journal }));
    if (!claimed) return { job: await store.read((db) => getJob(db, job.id)), ran: false };
    lease.granted = true;

    const attempt = new Attempt(context, id, claimed.job, lease.controller.signal);
    const stopWatching = watchLimits(context, claimed.row, job.deadline, plan.signal, lease.controller);
    const { failed, purgeError } = await withWorkspace(
      plan.tempPaths,
      plan.copyBytes,
      async (space) => {
        // A thread writes the object as a plain file, which no later check could take back.
        if (plan.makesObject) await unlessAborted(attempt.signal, async () => context.vault.blobs.verify?.());
        await work(attempt, space);
      },
      () => confirmLease(context, claimed.row, attempt.signal),
    );
    stopWatching();
    if (plan.makesObject) await context.vault.blobs.files.release(id);

    const failure = failed && classify(failed.error);
    const end = { row: claimed.row, job: attempt.job, pendingSteps: attempt.pendingSteps, failure, purgeError };
    worker.quarantined ||= purgeError !== undefined;
    if (purgeError === undefined) plan.onPurge?.();
    // A job is purged, and so released, only once the journal has its signature.
    await store.flushJournal(false);
    const closed = await store.write((tx) => closeAttempt(context, tx, end), { locks: [job], journal: 'later' });
    return { job: closed, ran: true, failure, purgeError };
  } finally {
    worker.leases.delete(id);
    releaseMemory();
  }
}

/**
 * A worker that stalls after its claim may make a file when its temporary paths have been purged, and are on record as gone.
 * Reconciliation fences before it purges, so a file that exists while the lease stands will be found.
 */
async function confirmLease({ store, clock }: Context, { id, leaseUntil }: AttemptRow, signal: AbortSignal) {
  if (clock.now() < leaseUntil) return;
  const { endedAt } = await unlessAborted(signal, () => store.read((db) => getAttempt(db, id)));
  if (endedAt !== null) throw leaseLostError();
}

async function refuse({ store, keyring, worker }: Context, job: Job, failure: Failure): Promise<AttemptEnd> {
  if (job.state === 'delivered') return { job, ran: true, failure };
  const rejected = await store.write((tx) => rejectJob(tx, keyring, job, failure, worker.author()), { locks: [job] });
  return { job: rejected ?? (await store.read((db) => getJob(db, job.id))), ran: rejected !== undefined, failure };
}

/** Takes the lease and the reservation, and puts the temporary paths on record, in one transaction. */
async function claimJob(
  { worker, keyring, settings }: Context,
  tx: Transaction,
  { id, job, plan }: { id: string; job: Job; plan: AttemptPlan },
): Promise<{ job: Job; row: AttemptRow } | undefined> {
  if (worker.quarantined || (worker.isSigningOff && job.state !== 'delivered')) return undefined;
  const author = worker.author();
  const reproducing = job.state === 'delivered';
  const patch = { epoch: job.epoch + 1, attempt: job.attempt + 1, workerId: worker.id };
  const claimed = reproducing ? job : await advance(tx, job, [{ to: 'admitted' }], author, patch);
  if (!claimed) return undefined;
  const { directory, tempFile } = plan.tempPaths;
  const row: AttemptRow = {
    id,
    tenant: job.tenant,
    schemaVersion: job.schemaVersion,
    jobId: job.id,
    number: reproducing ? null : claimed.attempt,
    epoch: claimed.epoch,
    workerId: worker.id,
    hostId: worker.hostId,
    startedAt: author.now,
    leaseUntil: author.now + settings.lease,
    memoryBytes: plan.memoryBytes,
    diskBytes: plan.diskBytes,
    directory,
    draft: tempFile === null ? null : keyring.jobKey(job).encrypt(tempFile),
    endedAt: null,
    errorClass: null,
    reason: null,
    purgeError: null,
    purgedAt: null,
    attestedBy: null,
  };
  await insert(tx.db, 'attempts', [row]);
  if (plan.makesObject) await declareObjects(tx, claimed, 'artifact', [id], author.now);
  return { job: claimed, row };
}

/** Aborts the attempt when the caller does, or when its time is up. Gives the function that stops watching. */
function watchLimits(
  { clock, settings }: Context,
  row: AttemptRow,
  deadline: number,
  caller: AbortSignal,
  controller: AbortController,
): () => void {
  const windowEnd = row.startedAt + settings.plaintextWindow;
  const deadlineFirst = row.number !== null && deadline < windowEnd;
  const outlasted = `The job held plaintext for more than ${settings.plaintextWindow / 1000} s. Raise plaintextWindow.`;
  const { errorClass, reason }: Failure = deadlineFirst
    ? MISSED_DEADLINE
    : { errorClass: 'timed_out', reason: outlasted };
  const expire = () => controller.abort(new JobError(errorClass, reason));
  const interrupt = () =>
    controller.abort(
      new JobError(
        'interrupted',
        'The run was stopped. An upload is retried by a worker, and a local file when it is submitted again.',
      ),
    );
  const left = (deadlineFirst ? deadline : windowEnd) - clock.now();
  const cancelTimer = clock.after(Math.max(left, 0), expire);
  if (left <= 0) expire();
  if (caller.aborted) interrupt();
  caller.addEventListener('abort', interrupt);
  return () => {
    cancelTimer();
    caller.removeEventListener('abort', interrupt);
  };
}
