import pMap from 'p-map';
import type { Job } from '../../adapters/database/schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import type { Failure } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { detailsOf } from '../../engine/details.ts';
import { type Drafted, differenceFrom } from '../../engine/draft.ts';
import { rejectJob } from '../../engine/outcomes.ts';
import { acceptJobs } from '../../engine/queries/jobs.ts';
import { spareInputs } from '../../features/retention/exports.ts';
import { type Item, patiently, type Run, type Task } from './run.ts';

const A_TRANSACTION = 100;
/** Enough to keep the threads busy while one group waits for a large file. */
const GROUPS_AT_ONCE = 10;

const OUTDATED: Failure = {
  errorClass: 'input_changed',
  reason: 'The file or its options changed after it was accepted, and a new job has taken its place.',
};

/** Gives each task a durable job: the one that holds its key already, or a new one. */
export async function accept(run: Run, tasks: Task[]): Promise<Item[]> {
  const groups = Array.from({ length: Math.ceil(tasks.length / A_TRANSACTION) }, (_, index) =>
    tasks.slice(index * A_TRANSACTION, (index + 1) * A_TRANSACTION),
  );
  return (await pMap(groups, (group) => acceptGroup(run, group), { concurrency: GROUPS_AT_ONCE })).flat();
}

/** The drafts outlast an outage, so that a commit whose reply was lost is known by their ids. */
async function acceptGroup(run: Run, tasks: Task[]): Promise<Item[]> {
  const { context, signal, notice } = run;
  const candidates = await patiently(run, () =>
    Promise.all(tasks.map(async (task) => ({ task, ...(await task.examine()) }))),
  );
  for (const warning of candidates.flatMap(({ warnings = [] }) => warnings)) notice(warning);
  signal.throwIfAborted();
  const change = async (tx: Transaction) => {
    const holders = await acceptJobs(
      tx,
      candidates.map(({ draft }) => draft),
      context.worker.author(),
    );
    await spareInputs(
      context,
      tx,
      candidates.flatMap(({ inputs }) => inputs),
    );
    const items: Item[] = [];
    for (const candidate of candidates) {
      const holder = holders.get(candidate.draft.keyDigest) ?? candidate.draft;
      items.push({ task: candidate.task, wakeAt: 0, ...(await settle(context, tx, candidate, holder)) });
    }
    return items;
  };
  return patiently(run, () => context.store.write(change));
}

async function settle(
  context: Context,
  tx: Transaction,
  candidate: Drafted & { task: Task },
  job: Job,
): Promise<Omit<Item, 'task' | 'wakeAt'>> {
  const { keyring, worker } = context;
  const { task, draft, failure } = candidate;
  if (job.id === draft.id) {
    if (job.state === 'rejected') return { job, tried: true };
    return failure
      ? { job: (await rejectJob(tx, keyring, job, failure, worker.author())) ?? job, tried: true }
      : { job };
  }
  const reason = differenceFrom(job, draft);
  if (!reason && job.inputSha256 !== null) {
    tx.counted.push([job.tenant, 'duplicates', 'business_key']);
    return { job };
  }

  // An unsigned job for this very file is no conflict, only out of date.
  const isOutdated = job.resultSha256 === null && task.path !== '' && detailsOf(keyring, job).path === task.path;
  if (isOutdated && (await rejectJob(tx, keyring, job, OUTDATED, worker.author()))) {
    const holders = await acceptJobs(tx, [draft], worker.author());
    return settle(context, tx, candidate, holders.get(draft.keyDigest) ?? draft);
  }
  const conflict = { errorClass: 'key_conflict', reason: reason ?? '' } as const;
  return {
    job,
    conflict: { inputSha256: draft.inputSha256 },
    failure: draft.inputSha256 === null ? failure : conflict,
  };
}
