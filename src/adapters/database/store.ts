import { isOutage } from '../../core/errors.ts';
import type { Database, Db } from './database.ts';
import { appendEvents } from './log.ts';
import type { CounterIncrement } from './measures.ts';
import { migrate } from './migrate.ts';
import type { EventRow, Job } from './schema.ts';
import type { Row, Table } from './tables.ts';

export type { Db };

export interface Transaction {
  db: Db;
  /** Appended when the transaction commits. */
  events: EventRow[];
  /** The jobs whose state it has changed, as they were after each change. */
  moved: Job[];
  /** The rows that it changed and that the journal must have, besides those of its events' jobs. */
  journalRows: [table: Table, key: Row][];
  /** For the metrics: what happened, and left no event. */
  counted: CounterIncrement[];
}

export interface Committed extends Omit<Transaction, 'db'> {
  /** Milliseconds, the wait for the write lock included. */
  took: number;
}

export interface Store extends Omit<Database, 'transact'> {
  /**
   * Resolves once the change is durable. It is all or nothing, and may be run more than once. A change that reads and
   * writes the rows of one job alone names it, so that it can share its round trips with other jobs' changes.
   */
  write<T>(change: (tx: Transaction) => Promise<T>, jobId?: string): Promise<T>;
  /** Makes `step` the last of every transaction. */
  beforeCommit(step: (tx: Transaction) => Promise<void>): void;
  /** Tells `listener` of each transaction of this process, once it is durable. Gives the function that stops that. */
  watch(listener: (committed: Committed) => void): () => void;
}

interface Write {
  change(tx: Transaction): Promise<unknown>;
  jobId: string | undefined;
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
export async function openStore(database: Database, pacing: Pacing = {}): Promise<Store> {
  try {
    await migrate(database);
  } catch (error) {
    await database.close();
    throw error;
  }
  const { kind, clock, queue, read, snapshot, scrub } = database;
  const { hasOtherWork, longestTransaction = Infinity } = pacing;
  const waiting: Write[] = [];
  const listeners = new Set<Parameters<Store['watch']>[0]>();
  let lastStep: Parameters<Store['beforeCommit']>[0] | undefined;
  let draining: Promise<void> | undefined;

  async function runInTurn(tx: Transaction, group: Write[]): Promise<unknown[]> {
    const values = [];
    const until = performance.now() + longestTransaction;
    for (const { change } of group) {
      values.push(await change(tx));
      if (performance.now() > until) waiting.unshift(...group.splice(values.length));
    }
    return values;
  }

  /** Gives the outage of the store itself, if it met one. */
  async function commit(group: Write[]): Promise<unknown> {
    const record: Omit<Transaction, 'db'> = { events: [], moved: [], journalRows: [], counted: [] };
    const start = performance.now();
    let isChanging = false;
    try {
      const results = await database.transact(async (db) => {
        const tx: Transaction = { db, ...record };
        isChanging = true;
        const values = await (kind === 'sqlite' ? runInTurn(tx, group) : runInWaves(tx, group));
        isChanging = false;
        await queue.enqueue(db, tx.moved);
        await appendEvents(db, tx.events);
        await lastStep?.(tx);
        return values;
      });
      for (const [index, write] of group.entries()) write.resolve(results[index]);
    } catch (error) {
      // After an outage of the store, the whole group may have been committed. One that a change reports may be its own.
      const outage = isOutage(error) && !isChanging ? error : undefined;
      if (group.length > 1 && !outage) return commitSingly(group);
      for (const write of group) write.reject(error);
      return outage;
    }
    const committed = { ...record, took: performance.now() - start };
    for (const listener of listeners) listener(committed);
    return undefined;
  }

  /** One write's failure must not be another's. A store that is down is waited for only once. */
  async function commitSingly(group: Write[]): Promise<unknown> {
    let outage: unknown;
    for (const write of group) {
      if (outage) write.reject(outage);
      else outage = await commit([write]);
    }
    return outage;
  }

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      await new Promise((resolve) => (hasOtherWork?.() ? setTimeout(resolve, LINGER) : setImmediate(resolve)));
      await commit(waiting.splice(0));
    }
    draining = undefined;
  }

  return {
    kind,
    clock,
    queue,
    read,
    snapshot,
    scrub,
    write: <T>(change: (tx: Transaction) => Promise<T>, jobId?: string) =>
      new Promise<T>((resolve, reject) => {
        waiting.push({ change, jobId, resolve, reject });
        draining ??= drain();
      }),
    beforeCommit(step) {
      lastStep = step;
    },
    watch(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async close() {
      await draining;
      await database.close();
    },
  };
}

/** Neighbours that each keep to a job of their own run at once. */
async function runInWaves(tx: Transaction, group: Write[]): Promise<unknown[]> {
  const waves: Map<string | undefined, Write>[] = [];
  for (const write of group) {
    const last = waves.at(-1);
    if (last && write.jobId !== undefined && !last.has(undefined) && !last.has(write.jobId))
      last.set(write.jobId, write);
    else waves.push(new Map([[write.jobId, write]]));
  }
  const values = [];
  for (const wave of waves) values.push(...(await Promise.all([...wave.values()].map(({ change }) => change(tx)))));
  return values;
}
