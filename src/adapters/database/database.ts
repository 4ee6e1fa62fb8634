import type { Kysely } from 'kysely';
import type { Clock } from '../../core/clock.ts';
import type { Queue } from './queue.ts';
import type { Tables } from './schema.ts';

export type Db = Kysely<Tables>;

/** What SQLite and PostgreSQL do differently. The queries are the same on both. */
export interface Database {
  readonly kind: 'sqlite' | 'postgres';
  readonly clock: Clock;
  readonly queue: Queue;
  /** Sees only what is committed, even when a transaction calls it. That reads its own changes through its `db`. */
  read<T>(query: (db: Db) => Promise<T>): Promise<T>;
  /**
   * Runs `work` so that what it reads stays true until it commits. It runs alone among all processes. With `locks`, it
   * runs alone only among those that have one of the same locks, or none at all. It may be run more than once.
   */
  transact<T>(work: (db: Db) => Promise<T>, locks?: string[]): Promise<T>;
  /** The same on a connection of its own, for work that waits for another server. */
  transactAside<T>(work: (db: Db) => Promise<T>, locks: string[]): Promise<T>;
  /** Lends a view that stays as it was when it was first read, and that keeps no writer waiting. */
  snapshot<T>(use: (db: Db) => Promise<T>): Promise<T>;
  /** Overwrites what the database's own log still has of deleted rows, as far as it can. */
  scrub(): Promise<void>;
  close(): Promise<void>;
}
