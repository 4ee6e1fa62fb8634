import { type Kysely, PostgresAdapter, sql } from 'kysely';
import { jobs } from './migrations/001-jobs.ts';
import { packets } from './migrations/002-packets.ts';
import { service } from './migrations/003-service.ts';
import type { Tables } from './schema.ts';

/** Gives statements that SQLite and PostgreSQL both run. `sequence` is the one column type that they spell differently. */
export type Migration = (types: { sequence: string }) => string[];

/** A migration's number is its place here. Migrations only add, and a released one never changes. */
const MIGRATIONS: Migration[] = [jobs, packets, service];

/** Kysely's own migrator is not used, as it refuses a database that a later release has added to. */
export async function migrate(db: Kysely<Tables>): Promise<void> {
  const applied = async (from: Kysely<Tables>) => (await from.selectFrom('migrations').selectAll().execute()).length;
  if ((await applied(db).catch(() => 0)) >= MIGRATIONS.length) return;

  const postgres = db.getExecutor().adapter instanceof PostgresAdapter;
  const sequence = postgres ? 'bigint generated always as identity primary key' : 'integer primary key';
  await db.transaction().execute(async (tx) => {
    await sql`create table if not exists "migrations" ("version" integer primary key)`.execute(tx);
    for (let done = await applied(tx); done < MIGRATIONS.length; done++) {
      for (const statement of MIGRATIONS[done]?.({ sequence }) ?? []) await sql.raw(statement).execute(tx);
      await tx
        .insertInto('migrations')
        .values({ version: done + 1 })
        .execute();
    }
  });
}
