import { closeSync, openSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from 'kysely';
import { systemClock } from '../../core/clock.ts';
import { JobError, orUndefined } from '../../core/errors.ts';
import type { Database } from './database.ts';
import type { Tables } from './schema.ts';
import { tableQueue } from './table-queue.ts';

// The only file that knows the SQLite binding, whose API is that of node:sqlite.
type Handle = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Handle['prepare']>;

const PRAGMAS = [
  'journal_mode = wal',
  'synchronous = full',
  'secure_delete = on',
  'foreign_keys = on',
  'temp_store = memory',
  'cache_size = -32768',
  'wal_autocheckpoint = 4096',
];
const RAW_QUERY = /^(pragma|select) /;
const CACHED_STATEMENTS = 256;
const LOCK_WAIT = 60_000;
const SCRUB_WAIT = 2000;
const [SQLITE_BUSY, SQLITE_READONLY, SQLITE_IOERR, SQLITE_FULL, SQLITE_IOERR_SHMSIZE] = [5, 8, 10, 13, 4874];
/** A volume that is full or failing is no fault of a job, and may be mended. */
const VOLUME_FAULTS: Record<number, string> = {
  [SQLITE_READONLY]: 'The database cannot be written. Check its permissions, and how its volume is mounted.',
  [SQLITE_IOERR]: "The database's volume cannot be read or written. Check its free space, its quota and its disk.",
  [SQLITE_FULL]: "The database's volume is full. Free some space in the data directory.",
};

export function sqliteDatabase(path: string): Database {
  const driver = new SqliteDriver(path, 'begin immediate');
  const db = queriesOver(driver);
  let isWriting = false;
  let reader: Kysely<Tables> | undefined;
  const transact: Database['transact'] = (work) =>
    db.transaction().execute((tx) => {
      isWriting = true;
      return work(tx).finally(() => (isWriting = false));
    });
  return {
    kind: 'sqlite',
    clock: systemClock,
    queue: tableQueue(db),
    read(query) {
      // A transaction holds the first connection, and may be what waits for this read.
      if (!isWriting || driver.isExclusive) return query(db);
      reader ??= queriesOver(new SqliteDriver(path, 'begin deferred'));
      return query(reader);
    },
    transact,
    transactAside: transact,
    async snapshot(use) {
      if (driver.isExclusive) return use(db);
      const view = queriesOver(new SqliteDriver(path, 'begin deferred'));
      return view
        .transaction()
        .execute(use)
        .finally(() => view.destroy());
    },
    async scrub() {
      // While another process reads or writes, SQLite answers "busy" and leaves its log as it is.
      for (const until = performance.now() + SCRUB_WAIT; performance.now() < until; await delay(20))
        if (!(await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db)).rows[0]?.busy) return;
    },
    close: async () => void (await Promise.all([reader?.destroy(), db.destroy()])),
  };
}

function queriesOver(driver: Driver): Kysely<Tables> {
  const dialect: Dialect = {
    createDriver: () => driver,
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
  return new Kysely({ dialect });
}

/** One connection; Kysely lends it to one caller at a time. */
class SqliteDriver implements Driver, DatabaseConnection {
  /** Whether no other connection can reach its database until it is closed. */
  isExclusive: boolean;
  readonly #database: Handle;
  readonly #begin: string;
  readonly #statements = new Map<string, Statement>();
  #turn = Promise.resolve();
  #release = () => {};

  constructor(path: string, begin: string) {
    this.#begin = begin;
    this.isExclusive = path === '';
    // SQLite gives its journal the mode of the database. An existing one is left unopened: a close would drop its locks.
    orUndefined(() => closeSync(openSync(path, 'wx', 0o600)));
    this.#database = new DatabaseSync(path, { timeout: 2 });
  }

  async init(): Promise<void> {
    for (const pragma of PRAGMAS) await whenUnlocked(() => this.#set(pragma));
  }

  /**
   * The first connection makes a file for the index of the log, and a full volume has no room for it. An exclusive
   * connection keeps that index in memory, so it can still read.
   */
  #set(pragma: string): void {
    try {
      this.#database.exec(`pragma ${pragma}`);
    } catch (error) {
      if (resultCodeOf(error) !== SQLITE_IOERR_SHMSIZE) throw error;
      this.#database.close();
      this.#database.open();
      this.#database.exec(`pragma locking_mode = exclusive; pragma ${pragma}`);
      this.isExclusive = true;
    }
  }

  async acquireConnection(): Promise<DatabaseConnection> {
    const previous = this.#turn;
    let release = () => {};
    this.#turn = new Promise((resolve) => {
      release = resolve;
    });
    await previous;
    this.#release = release;
    return this;
  }

  async releaseConnection(): Promise<void> {
    this.#release();
  }

  beginTransaction(): Promise<void> {
    return whenUnlocked(() => this.#database.exec(this.#begin));
  }

  commitTransaction(): Promise<void> {
    return whenUnlocked(() => this.#database.exec('commit'));
  }

  async rollbackTransaction(): Promise<void> {
    if (this.#database.isTransaction) this.#database.exec('rollback');
  }

  executeQuery<Row>({ sql, parameters, query }: CompiledQuery): Promise<QueryResult<Row>> {
    return whenUnlocked(() => {
      const statement = this.#prepare(sql);
      if (query.kind === 'SelectQueryNode' || RAW_QUERY.test(sql) || ('returning' in query && query.returning)) {
        return { rows: statement.all(...parameters) };
      }
      return { rows: [], numAffectedRows: BigInt(statement.run(...parameters).changes) };
    });
  }

  streamQuery(): never {
    throw new Error('Queries are paged, not streamed.');
  }

  async destroy(): Promise<void> {
    this.#database.close();
  }

  #prepare(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
      statement = this.#database.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

/** Waits for another process's lock without blocking the event loop, so that signals and time limits still act. */
async function whenUnlocked<T>(run: () => T): Promise<T> {
  for (let waited = 0; ; waited += 4) {
    try {
      return run();
    } catch (error) {
      // An extended result code keeps the primary one in its low byte.
      const code = resultCodeOf(error) & 0xff;
      if (code !== SQLITE_BUSY)
        throw VOLUME_FAULTS[code] ? new JobError('unavailable', VOLUME_FAULTS[code], { cause: error }) : error;
      if (waited > LOCK_WAIT)
        throw new JobError('unavailable', 'Another process holds the database locked. Resume or end it.', {
          cause: error,
        });
      await delay(2);
    }
  }
}

const resultCodeOf = (error: unknown): number => Number((error as { errcode?: number }).errcode);
