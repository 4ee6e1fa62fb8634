import { crc32 } from 'node:zlib';
import type pg from 'pg';
import { oneAtATime } from '../../../core/coalesce.ts';
import { codeOf, isOutage } from '../../../core/errors.ts';
import type { Db } from '../database.ts';
import { postgresOver } from './connection.ts';
import { Session } from './session.ts';

/** "chancery" in ASCII. Every writer holds it: shared, or exclusively to run alone, as all of format version 1 do. */
const WRITE_LOCK = 0x6368616e63657279n;
/** The class of the named locks. Those of the tenants' logs have 2. */
const NAMED = 1;
const [LOCK_TIMEOUT, DEADLOCK] = ['55P03', '40P01'];
/** A statement was prepared before a newer release's migration changed its table. */
const STALE_PLAN = '0A000';
const MOST_RETRIES = 5;

/** One connection, for one transaction at a time. */
export class Writer {
  readonly #config: pg.ClientConfig;
  readonly #stallLimit: number;
  #session: Session | undefined;
  #isClosed = false;
  readonly #inTurn = oneAtATime();

  /** A process that stalls for `stallLimit` milliseconds while it holds a lock loses its transaction. */
  constructor(config: pg.ClientConfig, stallLimit: number) {
    this.#config = config;
    this.#stallLimit = stallLimit;
  }

  transact<T>(work: (db: Db) => Promise<T>, locks?: string[]): Promise<T> {
    return this.#inTurn(async () => {
      for (let retries = 0; ; ) {
        if (this.#isClosed) throw new Error('The database has been closed.');
        if (!this.#session?.isOpen) this.#session = await new Session(this.#config).connect();
        const session = this.#session;
        try {
          return await this.#try(session, work, locks);
        } catch (error) {
          const { failure } = session;
          const code = failure instanceof Error ? codeOf(failure.cause) : undefined;
          const isPassing = code === DEADLOCK || code === STALE_PLAN;
          const mayRetry = code === LOCK_TIMEOUT || (isPassing && ++retries <= MOST_RETRIES);
          if (isOutage(failure) && !mayRetry) throw session.abandon();
          const rollback = code === LOCK_TIMEOUT ? `rollback; ${this.#endStalled()}` : 'rollback';
          await session.send(rollback).catch(() => session.abandon());
          if (code === STALE_PLAN) session.abandon();
          if (!mayRetry) throw error;
        }
      }
    });
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => {
      this.#isClosed = true;
      await this.#session?.client.end();
    });
  }

  /** The locks go out with the first statements, and the commit with the last. */
  async #try<T>(session: Session, work: (db: Db) => Promise<T>, locks: string[] | undefined): Promise<T> {
    session.failure = undefined;
    let isOver = false;
    // A change that outlives its failed transaction must not write into the next.
    const db = postgresOver((...statement) =>
      isOver ? Promise.reject(new Error('The transaction has ended.')) : session.run(...statement),
    );
    await session.run(this.#begin(locks), [], locks !== undefined);
    const result = await work(db).finally(() => {
      isOver = true;
    });
    const { command } = await session.send('commit');
    if (command !== 'COMMIT') throw session.failure ?? new Error('The transaction was rolled back.');
    return result;
  }

  /** Locks are taken in one order, so that no two transactions wait for each other. */
  #begin(locks: string[] | undefined): string {
    const keys = [...new Set(locks?.map((name) => crc32(name) >>> 1))].sort((a, b) => a - b);
    const locking = [
      `pg_advisory_xact_lock${locks ? '_shared' : ''}(${WRITE_LOCK})`,
      ...keys.map((key) => `pg_advisory_xact_lock(${NAMED}, ${key})`),
    ];
    // A plan that was prepared while a table was nearly empty must still use its index once the table has grown.
    return `begin isolation level read committed;
      set local idle_in_transaction_session_timeout = ${this.#stallLimit};
      set local enable_seqscan = off;
      set local jit = off;
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
      set local lock_timeout = ${2 * this.#stallLimit};
      select ${locking.join(', ')}`;
  }

  /** The server's own limit misses a holder that stalled in the middle of a statement. */
  #endStalled(): string {
    return `select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
      where locktype = 'advisory' and granted and (classid::bigint << 32 | objid::bigint) = ${WRITE_LOCK}
        and datname = current_database() and wait_event_type = 'Client'
        and state_change < now() - interval '${this.#stallLimit} milliseconds'`;
  }
}
