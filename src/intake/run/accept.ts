import { extname } from 'node:path';
import pMap from 'p-map';
import { addToBatch } from '../../engine/batches.ts';
import { type Candidate, prepareJobs } from '../../engine/prepare.ts';
import { type Submitted, submit } from '../../engine/submit.ts';
import { spareInputs } from '../../features/retention/exports.ts';
import { type Item, type Run, retryOutages, type Task } from './run.ts';

const A_TRANSACTION = 100;
/** Enough to keep the threads busy while one group waits for a large file. */
const GROUPS_AT_ONCE = 10;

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
  const results = await retryOutages(run, (isAgain) =>
    context.store.write(async (tx) => {
      const results = await submit(context, tx, candidates, context.worker.author(), true);
      await spareInputs(context, tx, files);
      const names = tasks.map(nameOf);
      await addToBatch(context, tx, { batchId, first, names }, results, isAgain || isRepeat);
      return results;
    }),
  );
  return tasks.map((task, index) => ({
    task,
    position: first + index,
    wakeAt: 0,
    ...progressOf(candidates[index] as Candidate, results[index] as Submitted),
  }));
}

/** Without the folders above it, since the API shows no path of this host. */
const nameOf = ({ name, file, label }: Task) => label ?? name + extname(file);

function progressOf({ job: { inputSha256 }, failure }: Candidate, result: Submitted) {
  const { job } = result;
  if (result.outcome !== 'conflict') return { job, tried: result.outcome === 'accepted' && job.state === 'rejected' };
  const conflict = { errorClass: 'key_conflict', reason: result.reason } as const;
  return { job, conflict: { inputSha256 }, failure: (inputSha256 === null && failure) || conflict };
}
