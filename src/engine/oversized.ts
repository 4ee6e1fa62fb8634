import { diskNeedOf, exceeding, waitingJobs } from '../adapters/database/queue.ts';
import { JOB_SCHEMA_VERSION } from '../adapters/database/scope.ts';
import { exceedsBudget } from './admission.ts';
import type { Context } from './context.ts';
import { rejectJob } from './outcomes.ts';
import { liveWorkers } from './queries/workers.ts';

/** Among many machines, a larger worker may be restarting, or about to join. */
const GRACE = 15 * 60_000;

export const diskKindsOf = ({ kinds }: Context) =>
  Object.values(kinds).flatMap(({ name, usesDisk }) => (usesDisk ? name : []));

/** Rejects the jobs that no worker has room for. */
export async function rejectOversized(context: Context): Promise<void> {
  const { store, clock, keyring, worker } = context;
  const diskKinds = diskKindsOf(context);
  const since = clock.now() - (store.kind === 'postgres' ? GRACE : 0);
  const jobs = await store.read(async (db) => {
    const workers = (await liveWorkers(db, since)).filter(({ role }) => role === 'worker');
    if (workers.length === 0) return [];
    const waiting = waitingJobs(db)
      .selectAll()
      .where('updatedAt', '<=', since)
      .where('schemaVersion', '<=', JOB_SCHEMA_VERSION);
    return waiting
      .where(({ and }) => and(workers.map((row) => exceeding({ ...row, diskKinds }))))
      .limit(500)
      .execute();
  });
  for (const job of jobs) {
    const diskBytes =
      diskKinds.includes(job.kind) && worker.registration.diskBudget !== null ? diskNeedOf(job.inputSize) : 0;
    const failure = exceedsBudget(context, { memoryBytes: job.memoryBytes, diskBytes });
    if (failure) await store.write((tx) => rejectJob(tx, keyring, job, failure, worker.author()), { locks: [job] });
  }
}
