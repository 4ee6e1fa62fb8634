// The database of the sweep. It is made once, and put back as it was before each case.
import { DatabaseSync } from '@photostructure/sqlite';
import pg from 'pg';
import { onTestFinished } from 'vitest';

/** It comes back with its folder. */
export function embeddedIn(at) {
  let database;
  return {
    reset: async () => {},
    async query(sql) {
      database ??= new DatabaseSync(at('data/chancery.db'));
      return database.prepare(sql).all();
    },
    release() {
      database?.close();
      database = undefined;
    },
  };
}

export async function postgresAt(url) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  const query = async (sql) =>
    (await client.query(`select coalesce(json_agg(t), '[]') as "rows" from (${sql}) t`)).rows[0].rows;
  const tables = (await query(`select tablename from pg_tables where schemaname = 'public'`)).map(
    ({ tablename }) => `"${tablename}"`,
  );
  const forEach = (statement) => client.query(tables.map(statement).join(';'));
  // A replica runs no triggers, which guard the log, and checks no foreign keys.
  await client.query('set session_replication_role = replica; create schema blank');
  await forEach((table) => `create table blank.${table} as table ${table}`);
  return {
    reset: () =>
      forEach((table) => `delete from ${table}; insert into ${table} overriding system value table blank.${table}`),
    query,
    release() {},
  };
}
