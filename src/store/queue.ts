import { sql } from 'kysely';
import type { Job } from './schema.ts';
import { JOB_SCHEMA_VERSION } from './scope.ts';
import type { Db, Store } from './store.ts';

/** A job that a worker has been handed. Its claim still decides whether the worker gets it. */
export interface Ticket {
  job: Job;
  /** Called when the worker has done with it, whatever came of that. */
  done(): Promise<void>;
}

export interface Appetite {
  count: number;
  now: number;
}

/** Hands out the uploaded jobs that are due. Tenants take turns, so that one's batch holds up nobody else. */
export interface Queue {
  take(appetite: Appetite): Promise<Ticket[]>;
}

/** The jobs in `accepted` are the queue. */
export function tableQueue(store: Store): Queue {
  const handedOut = new Set<string>();
  let turn = 0;
  return {
    async take(appetite) {
      const lines = await store.read(async (db) => {
        const tenants = await waitingTenants(db);
        return Promise.all(tenants.map((tenant) => dueJobs(db, tenant, appetite, [...handedOut])));
      });
      return inTurns(lines, turn++)
        .slice(0, appetite.count)
        .map((job) => {
          handedOut.add(job.id);
          return { job, done: async () => void handedOut.delete(job.id) };
        });
    },
  };
}

/** One from each line, then the next from each, starting with line `first`. */
export function inTurns<T>(lines: T[][], first: number): T[] {
  const rotated = lines.map((_, index) => lines[(index + first) % lines.length] ?? []);
  const longest = Math.max(0, ...lines.map(({ length }) => length));
  return Array.from({ length: longest }, (_, place) => rotated.flatMap((line) => line[place] ?? [])).flat();
}

/** As the index spells it. */
const UPLOADED_AND_ACCEPTED = sql<boolean>`"state" = 'accepted' and "request" is not null`;

async function waitingTenants(db: Db): Promise<string[]> {
  const rows = await db
    .selectFrom('jobs')
    .select('tenant')
    .distinct()
    .where(UPLOADED_AND_ACCEPTED)
    .orderBy('tenant')
    .execute();
  return rows.map(({ tenant }) => tenant);
}

/** The nearest deadline first. */
function dueJobs(db: Db, tenant: string, { count, now }: Appetite, except: string[]): Promise<Job[]> {
  const due = db
    .selectFrom('jobs')
    .selectAll()
    .where(UPLOADED_AND_ACCEPTED)
    .where('tenant', '=', tenant)
    .where('readyAt', '<=', now)
    .where('schemaVersion', '<=', JOB_SCHEMA_VERSION);
  return (except.length > 0 ? due.where('id', 'not in', except) : due).orderBy('deadline').limit(count).execute();
}
