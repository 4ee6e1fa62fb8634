import type { Db } from './database.ts';
import { exceeding, type Queue, rotated, type WorkerCapacity, waitingJobs } from './queue.ts';
import type { Job } from './schema.ts';

/** The jobs in `accepted` are the queue. Periodic tasks are fenced, and on one machine too cheap to share out. */
export function tableQueue(db: Db): Queue {
  const handedOut = new Set<string>();
  let turn = 0;
  return {
    enqueue: async () => {},
    async take(capacity) {
      const tenants = await waitingJobs(db).select('tenant').distinct().orderBy('tenant').execute();
      const lines = await Promise.all(tenants.map(({ tenant }) => dueJobs(db, tenant, capacity, [...handedOut])));
      return inTurns(rotated(lines, turn++))
        .slice(0, capacity.count)
        .map((job) => {
          handedOut.add(job.id);
          return { job, done: async () => void handedOut.delete(job.id) };
        });
    },
    alone: async (_name, _interval, task) => void (await task()),
  };
}

/** One from each line, then the next from each. */
function inTurns<T>(lines: T[][]): T[] {
  const longest = Math.max(0, ...lines.map(({ length }) => length));
  return Array.from({ length: longest }, (_, place) => lines.flatMap((line) => line[place] ?? [])).flat();
}

function dueJobs(db: Db, tenant: string, capacity: WorkerCapacity, except: string[]): Promise<Job[]> {
  const due = waitingJobs(db)
    .selectAll()
    .where('tenant', '=', tenant)
    // The sums keep SQLite on the index that is in order of deadline.
    .where((job) => job(job('readyAt', '+', 0), '<=', capacity.now))
    .where((job) => job(job('schemaVersion', '+', 0), '<=', capacity.schemaVersion))
    .where(({ not }) => not(exceeding(capacity)));
  return (except.length > 0 ? due.where('id', 'not in', except) : due)
    .orderBy('deadline')
    .limit(capacity.count)
    .execute();
}
