import { sql } from 'kysely';
import type { Db } from '../../adapters/database/database.ts';

// What is under way, or late. Each query reads a partial index, so finished jobs cost it nothing.

/** The tenant is compared as an expression, so that the index of open jobs is used and not the tenant's whole history. */
export const openJobs = (db: Db, tenant: string) =>
  db
    .selectFrom('jobs')
    .where('finishedAt', 'is', null)
    .where('deadline', '>', 0)
    .where(sql`"tenant" || ''`, '=', tenant);

export function openByState(db: Db, tenant: string) {
  return openJobs(db, tenant)
    .select(({ fn }) => ['state', fn.countAll<number>().as('count'), fn.min('acceptedAt').as('acceptedAt')])
    .groupBy('state')
    .execute();
}

export function openPastDeadline(db: Db, tenant: string, now: number, limit: number) {
  const late = openJobs(db, tenant).where('deadline', '<=', now);
  return late.select(['id', 'deadline']).orderBy('deadline').limit(limit).execute();
}

/** Those with less than `warning` left, and less than a quarter of their time. */
export function openNearDeadline(db: Db, tenant: string, now: number, warning: number, limit: number) {
  return openJobs(db, tenant)
    .select(['id', 'deadline', 'acceptedAt'])
    .where('deadline', '>', now)
    .where('deadline', '<=', now + warning)
    .where(sql`"deadline" - ("deadline" - "acceptedAt") / 4`, '<=', now)
    .orderBy('deadline')
    .limit(limit)
    .execute();
}

/** The jobs that their deadline has ended since `time`, and that nobody has submitted again. */
export function endedByDeadline(db: Db, tenant: string, time: number, limit: number) {
  return db
    .selectFrom('jobs')
    .select(['id', 'deadline'])
    .where('tenant', '=', tenant)
    .where('finishedAt', '>', time)
    .where(sql<boolean>`"state" = 'rejected' and ("errorClass" = 'deadline_exceeded' or "finishedAt" >= "deadline")`)
    .where(sql<boolean>`not exists (select 1 from "jobs" "later"
      where "later"."keyDigest" = "jobs"."keyDigest" and "later"."previousJobId" = "jobs"."id")`)
    .orderBy('finishedAt')
    .limit(limit)
    .execute();
}

/** The attempts whose plaintext may exist, oldest first. */
export function heldPlaintext(db: Db, tenant: string) {
  return db
    .selectFrom('attempts')
    .select(['id', 'jobId', 'workerId', 'hostId', 'startedAt', 'endedAt', 'purgeError'])
    .select(['memoryBytes', 'diskBytes', 'directory', 'draft'])
    .where('purgedAt', 'is', null)
    .where('tenant', '=', tenant)
    .orderBy('startedAt')
    .execute();
}

/** Of every tenant: those that stand, or stood after `time`. */
export function quarantinesSince(db: Db, time: number) {
  return db
    .selectFrom('quarantines')
    .select(['attemptId', 'since', 'releasedAt'])
    .where((is) => is('releasedAt', 'is', null).or('releasedAt', '>', time))
    .innerJoin('attempts', 'attempts.id', 'quarantines.attemptId')
    .select(['tenant', 'jobId', 'hostId', 'purgeError', 'purgedAt'])
    .execute();
}

export function countOutbox(db: Db, tenant: string) {
  return db
    .selectFrom('deliveries')
    .select(({ fn }) => ['channel', fn.countAll<number>().as('count'), fn.min('createdAt').as('createdAt')])
    .where('finishedAt', 'is', null)
    .where('state', 'in', ['pending', 'sending'])
    .where('tenant', '=', tenant)
    .groupBy('channel')
    .execute();
}

/** The batches that have ended, and whose time has not been counted. */
export function untimedBatches(db: Db, limit: number) {
  return db
    .selectFrom('batches')
    .selectAll()
    .where(sql<boolean>`"timed" = 0`)
    .where(sql<boolean>`not exists (select 1 from "batchItems" where "batchId" = "batches"."id" and "outcome" != 'conflict'
      and (select "finishedAt" from "jobs" where "id" = "jobId") is null)`)
    .limit(limit)
    .execute();
}

/** The jobs that ended at `from` or later, and before `until`. */
export async function countOutcomes(db: Db, tenant: string, from: number, until: number) {
  const rows = await db
    .selectFrom('jobs')
    .select(({ fn }) => ['state', fn.countAll().as('count')])
    .where('tenant', '=', tenant)
    .where('finishedAt', '>=', from)
    .where('finishedAt', '<', until)
    .groupBy('state')
    .execute();
  const countOf = (outcome: string) => Number(rows.find(({ state }) => state === outcome)?.count ?? 0);
  return { delivered: countOf('delivered'), rejected: countOf('rejected') };
}
