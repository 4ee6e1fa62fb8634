import { PostgresAdapter, PostgresQueryCompiler } from 'kysely';
import pg from 'pg';
import { codeOf, JobError, messageOf, UsageError } from '../../../core/errors.ts';
import { isLoopback } from '../../../core/settings/service.ts';
import { queriesOver } from '../connection.ts';
import type { Db } from '../database.ts';

export type Send = (
  text: string,
  values?: unknown[],
  isUnread?: boolean,
) => Promise<Pick<pg.QueryResult, 'rows' | 'rowCount'>>;

const { INT8, NUMERIC } = pg.types.builtins;
const adapter = new PostgresAdapter();
/** Connection, rollback, resources, a lock that was not had, an operator's action, a standby, and a plan that a migration outdated. */
const PASSING = /^(08|40|53|55P03|57|58|25006|25P03|0A000)/;
/** A refused login, and a database that is missing or closed. At the start they are mistakes, and later outages. */
const REFUSED = /^(28|3D000|55000)/;
const CAUSES: Record<string, string> = {
  25006: 'it is read-only',
  28000: 'it refuses the login',
  '28P01': 'it refuses the password',
  53100: 'its volume is full',
};

/** Off this machine the server's certificate is verified, unless the URL's own `sslmode` says otherwise. */
export function clientConfig(url: string): pg.ClientConfig {
  const connectionString = withSystemRoots(url);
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

/** To libpq, `sslrootcert=system` means the usual authorities, and `verify-full`. The driver would take it for a file. */
function withSystemRoots(url: string): string {
  const [address, query] = url.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  if (parameters.get('sslrootcert') !== 'system') return url;
  if ((parameters.get('sslmode') ?? 'verify-full') !== 'verify-full')
    throw new UsageError('sslrootcert=system needs sslmode=verify-full');
  parameters.delete('sslrootcert');
  parameters.set('sslmode', 'verify-full');
  return `${address}?${parameters}`;
}

/** The server and database, without credentials. */
export function placeOf(url: string): string {
  const { host, port, database } = new pg.Client(clientConfig(url));
  return `${host}:${port}/${database}`;
}

/** Whatever the server did not itself refuse is an outage. */
export function explain(error: unknown): unknown {
  if (codeOf(error) === '22003') return new UsageError('A number is out of range.', { cause: error });
  const code = codeOf(error);
  const isFinal = error instanceof pg.DatabaseError && !PASSING.test(code) && !REFUSED.test(code);
  if (error instanceof JobError || isFinal) return error;
  const why = CAUSES[code] ?? codeOf(error, messageOf(error));
  return new JobError('unavailable', `The database is unavailable (${why}). Check it, and databaseUrl.`, {
    cause: error,
  });
}

export const rethrow = (error: unknown): Promise<never> => Promise.reject(explain(error));

/** For a process's first connection, where a refusal is a mistake in the settings. */
export const rethrowAtStart = (error: unknown) => Promise.reject(REFUSED.test(codeOf(error)) ? error : explain(error));

/** PostgreSQL's text cannot hold NUL, so a value with one should match nothing. */
const storable = (value: unknown) =>
  typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\uFFFD') : value;

export function postgresOver(send: Send): Db {
  return queriesOver(
    async ({ sql, parameters, isUnread }) => {
      const { rows, rowCount } = await send(sql, parameters.map(storable), isUnread);
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    },
    adapter,
    new PostgresQueryCompiler(),
  );
}
