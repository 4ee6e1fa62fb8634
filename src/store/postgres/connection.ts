import {
  type DatabaseConnection,
  type Driver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
} from 'kysely';
import pg from 'pg';
import { isLoopback } from '../../config/service.ts';
import { codeOf, JobError, messageOf, UsageError } from '../../lifecycle/errors.ts';
import type { Db } from '../database.ts';
import type { Tables } from '../schema.ts';

export type Send = (text: string, values?: unknown[]) => Promise<pg.QueryResult>;

const { INT8, NUMERIC } = pg.types.builtins;
const adapter = new PostgresAdapter();
/** Connection, rollback, resources, a lock that was not had, an operator's action, a standby, and a plan that a migration outdated. */
const PASSING = /^(08|40|53|55P03|57|58|25006|25P03|0A000)/;

/** Off this machine the server's certificate is verified, unless the URL's own `sslmode` says otherwise. */
export function clientConfig(connectionString: string): pg.ClientConfig {
  const { host } = new pg.Client({ connectionString });
  return {
    connectionString,
    ssl: isLoopback(host) || host.startsWith('/') ? undefined : true,
    fallback_application_name: 'chancery',
    connectionTimeoutMillis: 5000,
    query_timeout: 60_000,
    keepAlive: true,
    types: { getTypeParser: (oid: number) => (oid === INT8 || oid === NUMERIC ? Number : pg.types.getTypeParser(oid)) },
  } as pg.ClientConfig;
}

/** The server and database, without credentials. */
export function placeOf(connectionString: string): string {
  const { host, port, database } = new pg.Client({ connectionString });
  return `${host}:${port}/${database}`;
}

/** Whatever the server did not itself refuse is an outage. */
export function rethrow(error: unknown): never {
  if (codeOf(error) === '22003') throw new UsageError('A number is out of range.');
  if (error instanceof JobError || (error instanceof pg.DatabaseError && !PASSING.test(error.code ?? ''))) throw error;
  const why = codeOf(error) === 'unknown error' ? messageOf(error) : codeOf(error);
  throw new JobError('unavailable', `The database is unavailable (${why}). Check it, and databaseUrl.`);
}

/** PostgreSQL's text cannot hold NUL, so a value with one should match nothing. */
const storable = (value: unknown) =>
  typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\uFFFD') : value;

/** Kysely over `send`. Unlike Kysely's own transactions, it does not wait for one answer before it sends the next query. */
export function queriesOver(send: Send): Db {
  const connection: DatabaseConnection = {
    async executeQuery({ sql, parameters }) {
      const { rows, rowCount } = await send(sql, parameters.map(storable));
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    },
    streamQuery: unsupported,
  };
  const nothing = async () => {};
  const driver: Driver = {
    init: nothing,
    acquireConnection: async () => connection,
    releaseConnection: nothing,
    destroy: nothing,
    beginTransaction: unsupported,
    commitTransaction: unsupported,
    rollbackTransaction: unsupported,
  };
  return new Kysely<Tables>({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => adapter,
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
  });
}

function unsupported(): never {
  throw new Error('Transactions begin in the store, and queries are paged.');
}
