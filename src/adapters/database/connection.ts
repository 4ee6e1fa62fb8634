import {
  type CompiledQuery,
  type DatabaseConnection,
  type DialectAdapter,
  type Driver,
  Kysely,
  type QueryCompiler,
  type QueryResult,
} from 'kysely';
import type { Db } from './database.ts';
import type { Tables } from './schema.ts';

/** A compiled statement, with what its caller knows of it. */
export interface Statement extends CompiledQuery {
  /** Nobody reads its result, so it need not be waited for. If it fails, so does its transaction. */
  isUnread?: boolean;
  /** The rows that it inserts or replaces. */
  rows?: object[];
}

export type Execute = (statement: Statement) => Promise<QueryResult<unknown>>;

/** Kysely over `execute`. Unlike Kysely's own transactions, it does not wait for one answer before it sends the next query. */
export function queriesOver(execute: Execute, adapter: DialectAdapter, compiler: QueryCompiler): Db {
  const connection = { executeQuery: execute, streamQuery: unsupported } as DatabaseConnection;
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
      createQueryCompiler: () => compiler,
      createIntrospector: () => ({ getSchemas: unsupported, getTables: unsupported, getMetadata: unsupported }),
    },
  });
}

export async function executeUnread(db: Db, query: CompiledQuery, rows?: object[]): Promise<void> {
  const statement: Statement = { ...query, isUnread: true, ...(rows && { rows }) };
  await db.executeQuery(statement);
}

function unsupported(): never {
  throw new Error('Transactions begin in the store, and queries are paged.');
}
