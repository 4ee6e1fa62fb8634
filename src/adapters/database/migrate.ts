import { sql } from 'kysely';
import type { Database, Db } from './database.ts';
import { jobs } from './migrations/001-jobs.ts';
import { packets } from './migrations/002-packets.ts';
import { service } from './migrations/003-service.ts';
import { fleet } from './migrations/004-fleet.ts';
import { audit } from './migrations/005-audit.ts';
import { monitoring } from './migrations/006-monitoring.ts';
import { readiness } from './migrations/007-readiness.ts';
import { exportVolumes } from './migrations/008-export-volumes.ts';
import { recipients } from './migrations/009-recipients.ts';
import { terms } from './migrations/010-terms.ts';
import { mailboxes } from './migrations/011-mailboxes.ts';
import { sessions } from './migrations/012-sessions.ts';
import { concurrency } from './migrations/013-concurrency.ts';
import { insert } from './statements.ts';

/** Gives statements for SQLite or for PostgreSQL. They differ only where the two have no spelling in common. */
export type Migration = (kind: Database['kind']) => string[];

/** A migration's number is its place here. Migrations only add, and a released one never changes. */
export const MIGRATIONS: Migration[] = [
  jobs,
  packets,
  service,
  fleet,
  audit,
  monitoring,
  readiness,
  exportVolumes,
  recipients,
  terms,
  mailboxes,
  sessions,
  concurrency,
];

/** Kysely's own migrator is not used, as it refuses a database that a later release has added to. */
export async function migrate(database: Database): Promise<void> {
  const applied = async (db: Db) => (await db.selectFrom('migrations').selectAll().execute()).length;
  if ((await database.read(applied).catch(() => 0)) < MIGRATIONS.length) {
    await database.transact(async (db) => {
      await sql`create table if not exists "migrations" ("version" integer primary key)`.execute(db);
      for (let done = await applied(db); done < MIGRATIONS.length; done++) {
        for (const statement of MIGRATIONS[done]?.(database.kind) ?? []) await sql.raw(statement).execute(db);
        await insert(db, 'migrations', [{ version: done + 1 }]);
      }
    });
  }
}
