import pg from 'pg';
import { oneAtATime } from '../../../core/coalesce.ts';
import { codeOf, isOutage } from '../../../core/errors.ts';
import type { Db } from '../database.ts';
import { explain, queriesOver, rethrow } from './connection.ts';

/** "chancery" in ASCII. */
const WRITE_LOCK = 0x6368616e63657279n;
const PREPARED_STATEMENTS = 256;

/** One pipelined connection, for one transaction at a time. */
export class Writer {
  readonly #config: pg.ClientConfig;
  readonly #stallLimit: number;
  #session: Session | undefined;
  readonly #inTurn = oneAtATime();

  /** A process that stalls for `stallLimit` milliseconds while it holds the lock loses its transaction. */
  constructor(config: pg.ClientConfig, stallLimit: number) {
    this.#config = config;
    this.#stallLimit = stallLimit;
  }

  transact<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.#inTurn(() => this.#transact(work));
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => this.#session?.client.end());
  }

  async #transact<T>(work: (db: Db) => Promise<T>): Promise<T> {
    if (!this.#session?.isOpen) this.#session = await new Session(this.#config).connect();
    const session = this.#session;
    let isOver = false;
    // A change that outlives its failed transaction must not write into the next.
    const db = queriesOver((text, values) =>
      isOver ? Promise.reject(new Error('The transaction has ended.')) : session.run(text, values),
    );
    try {
      await this.#begin(session);
      const result = await work(db);
      isOver = true;
      const { command } = await session.send('commit');
      if (command !== 'COMMIT') throw new Error('A statement failed, and the transaction was rolled back.');
      return result;
    } catch (error) {
      isOver = true;
      if (session.failure && isOutage(session.failure)) throw session.abandon();
      await session.send('rollback').catch(() => session.abandon());
      throw error;
    }
  }

  async #begin(session: Session): Promise<void> {
    session.failure = undefined;
    // A plan that was prepared while a table was nearly empty must still use its index once the table has grown.
    const begin = `begin isolation level read committed;
      set local idle_in_transaction_session_timeout = ${this.#stallLimit};
      set local enable_seqscan = off;
      set local jit = off;
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
      set local lock_timeout = ${2 * this.#stallLimit};
      select pg_advisory_xact_lock(${WRITE_LOCK});
      set local lock_timeout = 0`;
    for (;;) {
      const timedOut = await session.client.query(begin).then(
        () => false,
        (error) => codeOf(error) === '55P03' || session.fail(error),
      );
      if (!timedOut) return;
      // The server's own limit misses a holder that stalled in the middle of a statement.
      await session.send(`rollback;
        select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
        where locktype = 'advisory' and granted and (classid::bigint << 32 | objid::bigint) = ${WRITE_LOCK}
          and datname = current_database() and wait_event_type = 'Client'
          and state_change < now() - interval '${this.#stallLimit} milliseconds'`);
    }
  }
}

class Session {
  readonly client: pg.Client;
  isOpen = true;
  /** The first error of the transaction. The later ones only say that there was one. */
  failure: unknown;
  readonly #names = new Map<string, string>();

  constructor(config: pg.ClientConfig) {
    this.client = new pg.Client({ ...config, pipeline: true }).on('error', () => this.abandon());
  }

  async connect(): Promise<this> {
    await this.client.connect().catch(rethrow);
    return this;
  }

  send(text: string): Promise<pg.QueryResult> {
    return this.client.query(text).catch((error) => this.fail(error));
  }

  /** The statements of one tick go out as one write. Those whose text varies with a list are not prepared. */
  run(text: string, values: unknown[] = []): Promise<pg.QueryResult> {
    const { stream } = this.client.connection;
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const names = this.#names;
    if (!names.has(text) && names.size < PREPARED_STATEMENTS && values.length > 0 && !text.includes(' in ($'))
      names.set(text, `s${names.size}`);
    return this.client.query({ text, values, name: names.get(text) }).catch((error) => this.fail(error));
  }

  fail(error: unknown): never {
    this.failure ??= explain(error);
    throw this.failure;
  }

  abandon(): unknown {
    this.isOpen = false;
    this.client.connection.stream.destroy();
    return this.failure;
  }
}
