import type { Db } from './database.ts';
import type { CounterIncrement } from './measures.ts';
import type { EventRow, Job } from './schema.ts';

export interface Transaction {
  db: Db;
  /** Appended when the transaction commits. */
  events: EventRow[];
  /** The jobs whose state it has changed, as they were after each change. */
  moved: Job[];
  /** For the metrics: what happened, and left no event. */
  counted: CounterIncrement[];
}

export interface Committed extends Omit<Transaction, 'db'> {
  /** Milliseconds, the wait for its locks included. */
  took: number;
}

export interface WriteOptions {
  /**
   * All that the change relies on staying as it is, and all that it alters. A job stands for every job under its business
   * key, with their rows. Without locks, nothing else is written meanwhile. docs/architecture.md lists the locks.
   */
  locks?: (Pick<Job, 'keyDigest'> | string)[] | undefined;
  /**
   * By default a write resolves once the journal has it, and all before it. With `later` it does not wait for that.
   * With `never` it needs no journal, since a restore may forget it.
   */
  journal?: 'later' | 'never' | undefined;
}

/** How a store keeps its journal. */
export interface JournalKeeper {
  /** While true, every transaction must run alone. */
  readonly needsSolitude: boolean;
  /** Why the journal took nothing at the last try, if it did not. */
  readonly fault: unknown;
  begin(db: Db, isAlone: boolean): Promise<OpenEntry>;
  flush(isUrgent: boolean): Promise<void>;
}

/** The journal's entry for a transaction that is under way. */
export interface OpenEntry {
  /** The view to write through. */
  db: Db;
  /** Resolves once `end` has nothing more to wait for. */
  ready: Promise<unknown>;
  /** Gives true if the journal may lag behind the commit. It may throw a `RunAgain`. */
  end(events: EventRow[], isWanted: boolean): Promise<boolean>;
}

/** Ends a transaction that began on a wrong assumption. */
export class RunAgain extends Error {}
