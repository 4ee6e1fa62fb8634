import { extname } from 'node:path';
import pMap from 'p-map';
import type { Job } from '../../adapters/database/schema.ts';
import type { ErrorClass, Failure } from '../../core/errors.ts';
import { addToBatch } from '../../engine/batches.ts';
import { type Candidate, prepareJobs } from '../../engine/prepare.ts';
import { jobsWithKeys } from '../../engine/queries/jobs.ts';
import { type Submitted, submit } from '../../engine/submit.ts';
import { spareInputs } from '../../features/retention/exports.ts';
import { type Item, type Run, retryOutages, type Task } from './run.ts';

const A_TRANSACTION = 100;
/** Enough to keep the threads busy while one group waits for a large file. */
const GROUPS_AT_ONCE = 10;

const FOUND_BY_PROBE: (ErrorClass | null)[] = [
  'wrong_password',
  'not_pdf',
  'malformed_pdf',
  'unsupported_encryption',
  'limit_exceeded',
];

/** Gives each task a durable job, and a place in the run's batch, from `first` on. */
export async function accept(run: Run, tasks: Task[], first: number): Promise<Item[]> {
  const starts = Array.from({ length: Math.ceil(tasks.length / A_TRANSACTION) }, (_, index) => index * A_TRANSACTION);
  const acceptFrom = (start: number) => acceptGroup(run, tasks.slice(start, start + A_TRANSACTION), first + start);
  return (await pMap(starts, acceptFrom, { concurrency: GROUPS_AT_ONCE })).flat();
}

/** The candidates outlast an outage, so that a commit whose reply was lost is known by their ids. */
export async function acceptGroup(run: Run, tasks: Task[], first: number, isRepeat = false): Promise<Item[]> {
  const { context, signal, notice, batchId } = run;
  const submissions = await retryOutages(run, () => Promise.all(tasks.map((task) => task.examine())));
  const candidates = await retryOutages(run, () => prepareJobs(context, context.settings.tenant, submissions));
  for (const warning of candidates.flatMap(({ warnings }) => warnings)) notice(warning);
  signal.throwIfAborted();
  const files = submissions.flatMap(({ inputs }) => inputs.filter((input) => 'sha256' in input));
  const pasts = await retryOutages(run, () => findRejections(run, tasks, candidates));
  const results = await retryOutages(run, (isAgain) =>
    context.store.write(async (tx) => {
      const fresh = candidates.filter((_, index) => !pasts[index]?.failure);
      const submitted = fresh.length > 0 ? await submit(context, tx, fresh, context.worker.author(), true) : [];
      const results = pasts.map(
        (past): Submitted =>
          past?.failure ? { job: past.job, outcome: 'replayed' } : (submitted.shift() as Submitted),
      );
      await spareInputs(context, tx, files);
      const names = tasks.map(nameOf);
      await addToBatch(context, tx, { batchId, first, names }, results, isAgain || isRepeat);
      return results;
    }),
  );
  return tasks.map((task, index) => {
    const past = pasts[index];
    return {
      task,
      position: first + index,
      wakeAt: 0,
      failedBefore: past !== undefined && (past.job.finishedAt ?? 0) <= run.startedAt,
      ...(past?.failure
        ? { ...past, tried: true }
        : progressOf(candidates[index] as Candidate, results[index] as Submitted)),
    };
  });
}

/**
 * For each task, the job that last rejected this very input, if there is one. With a `failure`, it would be rejected
 * for the same cause again, and so gets no new job.
 */
async function findRejections({ context }: Run, tasks: Task[], candidates: Candidate[]) {
  const keys = candidates.flatMap(({ job }, index) => (tasks[index]?.probe ? job.keyDigest : []));
  const jobs = keys.length > 0 ? await context.store.read((db) => jobsWithKeys(db, keys)) : [];
  const newest = new Map(jobs.map((job) => [job.keyDigest, job]));
  return Promise.all(
    candidates.map(async (candidate, index): Promise<{ job: Job; failure?: Failure } | undefined> => {
      const job = newest.get(candidate.job.keyDigest);
      if (job?.state !== 'rejected' || job.heldKey !== null || job.withdrawnAt !== null) return undefined;
      if (job.inputSha256 !== candidate.job.inputSha256) return undefined;
      const mayRecur = candidate.failure !== undefined || FOUND_BY_PROBE.includes(job.errorClass);
      const failure = mayRecur ? (candidate.failure ?? (await tasks[index]?.probe?.())) : undefined;
      return failure?.errorClass === job.errorClass ? { job, failure } : { job };
    }),
  );
}

/** Without the folders above it, since the API shows no path of this host. */
const nameOf = ({ name, file, label }: Task) => label ?? name + extname(file);

function progressOf({ job: { inputSha256 }, failure }: Candidate, result: Submitted) {
  const { job } = result;
  if (result.outcome !== 'conflict') return { job, tried: result.outcome === 'accepted' && job.state === 'rejected' };
  const conflict = { errorClass: 'key_conflict', reason: result.reason } as const;
  return { job, conflict: { inputSha256 }, failure: (inputSha256 === null && failure) || conflict };
}
