import { type Expression, sql } from 'kysely';
import type { Db } from '../../adapters/database/store.ts';
import type { RetentionClass } from '../../core/model.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { liveBackups } from '../backup/queries.ts';

// Every reason for which a deletion may be late. The sweep, its dry run and the alert all ask here.

/** The legal holds that stand, and with `since`, those that stood after it. */
const holds = (since?: number) =>
  sql`"holds" where ("releasedAt" is null ${since === undefined ? sql`` : sql`or "releasedAt" > ${since}`})`;

/** No legal hold stands on a row's job or on its whole tenant. */
export const notHeld = (table: 'jobs' | 'copies', since?: number): Expression<boolean> =>
  sql`(${sql.id(table, table === 'jobs' ? 'id' : 'jobId')} not in (select "jobId" from ${holds(since)})
    and ${sql.id(table, 'tenant')} not in (select "tenant" from ${holds(since)} and "jobId" = ''))`;

export async function isTenantHeld(db: Db, tenant: string, since: number): Promise<boolean> {
  return (
    (await sql`select 1 from ${holds(since)} and "jobId" = '' and "tenant" = ${tenant}`.execute(db)).rows.length > 0
  );
}

/** A job's artifacts wait while, after `time`, a message could still be sent or a link still stands. */
const notAwaited = (time: number) => sql`(("jobs"."deleted" & ${sql.lit(bitOf('artifacts'))}) != 0
  or not exists (select 1 from "deliveries" where "jobId" = "jobs"."id"
    and coalesce("deliveries"."finishedAt", "giveUpAt") > ${time})
  and not exists (select 1 from "links" where "jobId" = "jobs"."id" and "expiresAt" > ${time}
    and coalesce("revokedAt", "expiresAt") > ${time}))`;

/** A job's events wait for its other deletions, which they account for. */
const NOTHING_OWED = sql`not exists (select 1 from "copies"
  where "jobId" = "jobs"."id" and "startedAt" is not null and "deletedAt" is null)`;

/** Nothing excuses a job from the deletion of a class at `time`. A hold that stood after `heldSince` still does. */
export function unexcused(name: RetentionClass, time: number, heldSince?: number): Expression<boolean> {
  const own = { inputs: [], artifacts: [notAwaited(time)], events: [notAwaited(time), NOTHING_OWED] }[name];
  return sql`(${sql.join([notHeld('jobs', heldSince), ...own], sql` and `)})`;
}

/** A backup that has not expired by `time` excuses the copies whose deletion began since it was made. Gives when that was. */
export async function backupsExcuseFrom(db: Db, time: number): Promise<number> {
  return (await liveBackups(db)).find(({ expiresAt }) => expiresAt > time)?.createdAt ?? time + 1;
}
