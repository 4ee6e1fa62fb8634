import { sql } from 'kysely';
import { IS_RECIPIENT, RECIPIENT_STATUS } from '../../adapters/database/migrations/009-recipients.ts';
import { waitingJobs } from '../../adapters/database/queue.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { isoTime } from '../../core/clock.ts';
import { decryptReason } from '../../engine/details.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { liveWorkers } from '../../engine/queries/workers.ts';
import { causeOfPause, codesOf, explainPause } from '../delivery/causes.ts';
import { findMailPause, type MailPause } from '../delivery/pause.ts';
import { openJobs } from './queries.ts';
import type { Finding, Rule } from './rule.ts';

// The rules that page while there is still time to act.

const unsent = (db: Db, tenant: string, before: number) =>
  db
    .selectFrom('deliveries')
    .where('finishedAt', 'is', null)
    .where('state', 'in', ['pending', 'sending'])
    .where(sql`"tenant" || ''`, '=', tenant)
    .where('createdAt', '<=', before);

/** A send that met a pause leaves its error, but counts as no attempt. */
const HAS_FAILED = sql<boolean>`("error" is not null and "attempts" > case when "state" = 'sending' then 1 else 0 end)`;

export const hasWorker = async (db: Db, now: number): Promise<boolean> =>
  (await liveWorkers(db, now)).some(({ role }) => role === 'worker');

export const waitingForWorker: Rule = async ({ settings: { stallWarning } }, db, tenant, now, most) => {
  if (await hasWorker(db, now)) return [];
  const jobs = waitingJobs(db).where('tenant', '=', tenant).where('readyAt', '<=', now);
  const messages = unsent(db, tenant, now).where('readyAt', '<=', now);
  const waiting = [
    ...(await jobs.select(['id as jobId', 'readyAt']).orderBy('readyAt').limit(most).execute()),
    ...(await messages.select(['jobId', 'readyAt']).orderBy('readyAt').limit(most).execute()),
  ];
  const findings = waiting.map(({ jobId, readyAt }) => ({
    jobId,
    since: readyAt + stallWarning,
    cause: 'no worker',
    problem: 'waits for a worker, and none is running',
  }));
  return ofLateCauses(findings, now);
};

/** A cause fires once one job has waited long enough. It then counts every job that it holds, however new. */
function ofLateCauses(findings: Finding[], now: number): Finding[] {
  const late = new Set(findings.filter(({ since }) => since <= now).map(({ cause }) => cause));
  return findings
    .filter(({ cause }) => late.has(cause))
    .map((found) => ({ ...found, since: Math.min(found.since, now) }));
}

/** A message that has failed so far, or one in a lane where nothing has left. A long queue that moves is no stall. */
export const stalledDeliveries: Rule = async ({ settings: { stallWarning } }, db, tenant, now, most) => {
  const before = now - stallWarning;
  const [pause, isWorking] = [await findMailPause(db), await hasWorker(db, now)];
  const findings: Finding[] = [];
  for (const { lane, channel } of await unsent(db, tenant, before).select(['lane', 'channel']).distinct().execute()) {
    const ended = db.selectFrom('deliveries').select('id').where('lane', '=', lane).where('finishedAt', '>', before);
    const paused = channel === 'email' ? pause : undefined;
    const isStill = paused || (isWorking && (await ended.limit(1).execute()).length === 0);
    const waiting = unsent(db, tenant, now).where('lane', '=', lane);
    const stalled = (isStill ? waiting : waiting.where(HAS_FAILED)).selectAll().select(HAS_FAILED.as('hasFailed'));
    for (const row of await stalled.orderBy('id').limit(most).execute())
      findings.push({ jobId: row.jobId, since: row.createdAt + stallWarning, ...describeStall(row, paused) });
  }
  return ofLateCauses(findings, now);
};

function describeStall(row: DeliveryRow & { hasFailed: boolean }, pause: MailPause | undefined) {
  const { channel, lane, endpointId, error } = row;
  const refused = `that is not accepted (${codesOf(row)})`;
  if (channel !== 'email') {
    const problem = `has a webhook${endpointId ? ` for endpoint ${endpointId}` : ''} ${refused}`;
    // A receiver that is down fails in several ways by turns. One that is back and refuses us needs another remedy.
    return { cause: `webhook ${lane.slice(-8)}${error?.startsWith('http_4') ? ` ${error}` : ''}`, problem };
  }
  // One full mailbox can fire for a day, and must not keep an outage from paging.
  const hasOwnCause = row.hasFailed && error !== pause?.error;
  if (hasOwnCause || !pause) return { cause: hasOwnCause ? `mail ${error}` : 'mail', problem: `has a mail ${refused}` };
  return {
    cause: `mail paused: ${causeOfPause(pause)}`,
    problem: `has a mail that waits, because ${explainPause(pause)}. All mail is paused since ${isoTime(pause.since)}`,
  };
}

/** It stands until someone resends or dismisses, or the documents are corrected, withdrawn or deleted. */
export const unreachedRecipients: Rule = async (_, db, tenant, _now, most) => {
  const rows = await db
    .selectFrom('deliveries')
    .select(['id', 'jobId', 'error', 'smtpStatus', 'finalStatus', 'bouncedAt', 'finishedAt', 'createdAt'])
    .where('tenant', '=', tenant)
    .where(sql.raw<boolean>(`${IS_RECIPIENT} and ${RECIPIENT_STATUS} in ('bounced', 'failed')`))
    .where('required', '=', 1)
    .where('dismissedAt', 'is', null)
    .where(sql<boolean>`exists (select 1 from "jobs" where "jobs"."id" = "jobId" and "supersededBy" is null
      and ("deleted" & ${sql.lit(bitOf('artifacts'))}) = 0)`)
    .orderBy('id')
    .limit(most)
    .execute();
  return rows.map(({ id, jobId, error, smtpStatus, finalStatus, bouncedAt, finishedAt, createdAt }) => {
    const how = finalStatus === 'bounced' ? 'bounced' : `failed (${codesOf({ error, smtpStatus })})`;
    return {
      jobId,
      since: bouncedAt ?? finishedAt ?? createdAt,
      problem: `has not reached a required recipient: delivery ${id} ${how}`,
    };
  });
};

export const parkedJobs: Rule = async ({ keyring }, db, tenant, _now, most) => {
  const parked = await db
    .selectFrom('jobs')
    .selectAll()
    .where('tenant', '=', tenant)
    // As a literal, so that the index of failed jobs is chosen.
    .where('state', '=', sql.lit('parked'))
    .orderBy('id')
    .limit(most)
    .execute();
  return parked.map((job) => ({
    jobId: job.id,
    since: job.updatedAt,
    // The reason itself may name a file.
    cause: `error ${keyring.derived('cause', decryptReason(keyring, job) ?? '').toString('hex', 0, 4)}`,
    problem: `is parked after ${job.attempt} attempts (${job.errorClass})`,
  }));
};

/** Each retry starts a job's state anew, so one that keeps failing is timed from its acceptance. */
export const stalledJobs: Rule = async ({ settings: { stateWarning } }, db, tenant, now, most) => {
  const since = sql<number>`case when "errorClass" is null then "updatedAt" else "acceptedAt" end`;
  const late = openJobs(db, tenant)
    .where('state', '!=', 'parked')
    .where(since, '<=', now - stateWarning);
  const jobs = await late
    .select(['id', 'state', 'errorClass', since.as('since')])
    .orderBy('id')
    .limit(most)
    .execute();
  return jobs.map(({ id, state, errorClass, since }) => ({
    jobId: id,
    since: Number(since) + stateWarning,
    cause: errorClass ?? state,
    problem: `has been ${errorClass ? `retried (${errorClass})` : state} since ${isoTime(Number(since))}`,
  }));
};
