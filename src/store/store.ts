import { type Dialect, Kysely } from 'kysely';
import { announceOutcomes } from './deliveries.ts';
import { migrate } from './migrate.ts';
import type { EventRow, Job, Tables } from './schema.ts';
import { insert } from './statements.ts';

export type Db = Kysely<Tables>;

export interface Transaction {
  db: Db;
  /** Appended when the transaction commits. */
  events: EventRow[];
  /** The jobs whose state it has changed, as they were after each change. */
  moved: Job[];
}

export interface Store {
  read<T>(query: (db: Db) => Promise<T>): Promise<T>;
  /** Resolves once the change is durable. It is all or nothing, and may be run more than once. */
  write<T>(change: (tx: Transaction) => Promise<T>): Promise<T>;
  /** Tells `listener` of each transaction of this process, once it is durable. Gives the function that stops that. */
  watch(listener: (committed: Omit<Transaction, 'db'>) => void): () => void;
  close(): Promise<void>;
}

interface Write {
  change(tx: Transaction): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const LINGER = 40;

export interface Pacing {
  /** While it says that waiting idles nobody, a transaction waits a moment for more writes. */
  hasOtherWork?(): boolean;
  /** Milliseconds after which a transaction takes no more writes. SQLite keeps the whole thread waiting meanwhile. */
  longestTransaction?: number;
}

/** Writes that arrive together share one transaction, and so one wait for the disk. */
export async function openStore(
  dialect: Dialect,
  { hasOtherWork, longestTransaction = Infinity }: Pacing = {},
): Promise<Store> {
  const db = new Kysely<Tables>({ dialect });
  try {
    await migrate(db);
  } catch (error) {
    await db.destroy();
    throw error;
  }
  const waiting: Write[] = [];
  const listeners = new Set<Parameters<Store['watch']>[0]>();
  let draining: Promise<void> | undefined;

  async function commit(group: Write[]): Promise<void> {
    const record: Omit<Transaction, 'db'> = { events: [], moved: [] };
    try {
      const results = await db.transaction().execute(async (trx) => {
        const tx: Transaction = { db: trx, ...record };
        const values = [];
        const until = performance.now() + longestTransaction;
        for (const { change } of group) {
          values.push(await change(tx));
          if (performance.now() > until) waiting.unshift(...group.splice(values.length));
        }
        await announceOutcomes(tx);
        await insert(trx, 'events', tx.events);
        return values;
      });
      for (const [index, write] of group.entries()) write.resolve(results[index]);
    } catch (error) {
      // One write's failure must not be another's.
      if (group.length > 1) for (const write of group) await commit([write]);
      else group[0]?.reject(error);
      return;
    }
    for (const listener of listeners) listener(record);
  }

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      await new Promise((resolve) => (hasOtherWork?.() ? setTimeout(resolve, LINGER) : setImmediate(resolve)));
      await commit(waiting.splice(0));
    }
    draining = undefined;
  }

  return {
    read: (query) => query(db),
    write: <T>(change: (tx: Transaction) => Promise<T>) =>
      new Promise<T>((resolve, reject) => {
        waiting.push({ change, resolve, reject });
        draining ??= drain();
      }),
    watch(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async close() {
      await draining;
      await db.destroy();
    },
  };
}
