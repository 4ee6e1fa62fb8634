import { isOutage } from '../../core/errors.ts';
import type { Database, Db } from './database.ts';
import { appendEvents } from './log.ts';
import { migrate } from './migrate.ts';
import { type Committed, type JournalKeeper, RunAgain, type Transaction, type WriteOptions } from './transaction.ts';

export type { Committed, Db, Transaction };

export interface Store extends Omit<Database, 'transact'> {
  /** Resolves once the change is durable. It is all or nothing, and may be run more than once. */
  write<T>(change: (tx: Transaction) => Promise<T>, options?: WriteOptions): Promise<T>;
  /** Makes `step` the last of every transaction's changes. */
  beforeCommit(step: (tx: Transaction) => Promise<void>): void;
  keepJournal(keeper: JournalKeeper): void;
  /** Resolves once the journal has all that was committed before. Unless it is urgent, it waits to share the journal's write. */
  flushJournal(isUrgent?: boolean): Promise<void>;
  /** Tells `listener` of each transaction of this process, once it is durable. Gives the function that stops that. */
  watch(listener: (committed: Committed) => void): () => void;
}

interface Write extends Pick<WriteOptions, 'journal'> {
  change(tx: Transaction): Promise<unknown>;
  locks: string[] | undefined;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const LINGER = 40;
/** A write that just misses a transaction waits for all of it, so with a distant database each waits a little for company. */
const SHARE_TO_WAIT = 1 / 8;
/** PostgreSQL's table of locks is finite, so a transaction that wants more runs alone. */
const MOST_LOCKS = 400;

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
  const { kind, clock, queue, read, transactAside, snapshot, scrub } = database;
  const { hasOtherWork, longestTransaction = Infinity } = pacing;
  const waiting: Write[] = [];
  const listeners = new Set<Parameters<Store['watch']>[0]>();
  let lastStep: Parameters<Store['beforeCommit']>[0] | undefined;
  let journal: JournalKeeper | undefined;
  /** About how long the quickest of the last transactions took. */
  let quickest = 0;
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

  async function transact(group: Write[], progress: { isChanging: boolean }) {
    const locks = journal?.needsSolitude ? undefined : locksOf(group);
    return database.transact(async (db) => {
      const entry = await journal?.begin(db, locks === undefined || kind === 'sqlite');
      const tx: Transaction = { db: entry?.db ?? db, events: [], moved: [], counted: [] };
      progress.isChanging = true;
      const values = await (kind === 'sqlite' ? runInTurn(tx, group) : runInWaves(tx, group));
      progress.isChanging = false;
      await lastStep?.(tx);
      await queue.enqueue(db, tx.moved);
      // What follows the events holds their log's lock, and so must not wait for an answer.
      await entry?.ready;
      await appendEvents(db, kind, tx.events);
      const isWanted = group.some((write) => write.journal !== 'never');
      return { tx, values, isBehind: await entry?.end(tx.events, isWanted) };
    }, locks);
  }

  /** Gives the outage of the store itself, if it met one. */
  async function commit(group: Write[]): Promise<unknown> {
    const [start, progress] = [performance.now(), { isChanging: false }];
    let outcome: Awaited<ReturnType<typeof transact>>;
    try {
      outcome = await transact(group, progress);
    } catch (error) {
      if (error instanceof RunAgain) return commit(group);
      // After an outage of the store, the whole group may have been committed. One that a change reports may be its own.
      const outage = isOutage(error) && !progress.isChanging ? error : undefined;
      if (group.length > 1 && !outage) return commitSingly(group);
      for (const write of group) write.reject(error);
      return outage;
    }
    const { tx, values, isBehind } = outcome;
    for (const [index, write] of group.entries()) {
      const flushed = isBehind && write.journal === undefined && journal?.flush(true);
      write.resolve(flushed ? flushed.then(() => values[index]) : values[index]);
    }
    if (isBehind) journal?.flush(false).catch(() => {});
    for (const listener of listeners) listener({ ...tx, took: performance.now() - start });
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
      const linger = hasOtherWork?.() ? LINGER : kind === 'postgres' ? Math.floor(quickest * SHARE_TO_WAIT) : 0;
      await new Promise((resolve) => (linger > 0 ? setTimeout(resolve, linger) : setImmediate(resolve)));
      const start = performance.now();
      await commit(waiting.splice(0));
      quickest = Math.min(performance.now() - start, quickest + 1, LINGER);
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
    transactAside,
    async write<T>(change: (tx: Transaction) => Promise<T>, options: WriteOptions = {}) {
      // Work must not run ahead of a journal that takes nothing.
      if (journal?.fault && options.journal !== 'never') await journal.flush(true);
      const locks = options.locks?.map((lock) => (typeof lock === 'string' ? lock : lock.keyDigest));
      return new Promise<T>((resolve, reject) => {
        waiting.push({ change, locks, journal: options.journal, resolve, reject });
        draining ??= drain();
      });
    },
    keepJournal(keeper) {
      journal = keeper;
    },
    flushJournal: async (isUrgent = true) => journal?.flush(isUrgent),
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

function locksOf(group: Write[]): string[] | undefined {
  const locks = group.flatMap((write) => write.locks ?? []);
  return locks.length <= MOST_LOCKS && group.every((write) => write.locks) ? locks : undefined;
}

/** Neighbours that share no lock run at once, and so share their round trips. */
async function runInWaves(tx: Transaction, group: Write[]): Promise<unknown[]> {
  const waves: { writes: Write[]; held: Set<string> | undefined }[] = [];
  for (const write of group) {
    const { writes, held } = waves.at(-1) ?? {};
    if (held && write.locks?.every((lock) => !held.has(lock))) {
      writes?.push(write);
      for (const lock of write.locks) held.add(lock);
    } else waves.push({ writes: [write], held: write.locks && new Set(write.locks) });
  }
  const values = [];
  for (const { writes } of waves) values.push(...(await Promise.all(writes.map(({ change }) => change(tx)))));
  return values;
}
