import { sql } from 'kysely';
import { IS_RECIPIENT, RECIPIENT_STATUS } from '../../adapters/database/migrations/009-recipients.ts';
import { waitingJobs } from '../../adapters/database/queue.ts';
import type { Db } from '../../adapters/database/store.ts';
import { isoTime } from '../../core/clock.ts';
import { decryptReason } from '../../engine/details.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { liveWorkers } from '../../engine/queries/workers.ts';
import { findMailPause } from '../delivery/pause.ts';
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
  const jobs = waitingJobs(db)
    .where('tenant', '=', tenant)
    .where('readyAt', '<=', now - stallWarning);
  const messages = unsent(db, tenant, now).where('readyAt', '<=', now - stallWarning);
  const waiting = [
    ...(await jobs.select(['id as jobId', 'readyAt']).limit(most).execute()),
    ...(await messages.select(['jobId', 'readyAt']).limit(most).execute()),
  ];
  return waiting.map(({ jobId, readyAt }) => ({
    jobId,
    since: readyAt + stallWarning,
    cause: 'no worker',
    problem: 'waits for a worker, and none is running',
  }));
};

/** A message that has failed so far, or one in a lane where nothing has left. A long queue that moves is no stall. */
export const stalledDeliveries: Rule = async ({ settings: { stallWarning } }, db, tenant, now, most) => {
  const before = now - stallWarning;
  const late = unsent(db, tenant, before);
  const [pause, isWorking] = [await findMailPause(db), await hasWorker(db, now)];
  const findings: Finding[] = [];
  for (const { lane, channel } of await late.select(['lane', 'channel']).distinct().execute()) {
    const ended = db.selectFrom('deliveries').select('id').where('lane', '=', lane).where('finishedAt', '>', before);
    const paused = channel === 'email' ? pause : undefined;
    const isStill = paused || (isWorking && (await ended.limit(1).execute()).length === 0);
    const stalled = (isStill ? late : late.where(HAS_FAILED)).where('lane', '=', lane);
    for (const row of await stalled
      .selectAll()
      .select(HAS_FAILED.as('hasFailed'))
      .orderBy('id')
      .limit(most)
      .execute()) {
      // One full mailbox can fire for a day, and must not keep an outage from paging.
      const hasOwnCause = row.hasFailed && row.error !== paused?.error;
      const shared = hasOwnCause ? undefined : paused;
      const { error, smtpStatus } = shared ?? row;
      const answer = [error ?? 'no answer', smtpStatus].filter(Boolean).join(' ');
      const what =
        channel === 'email' ? 'a mail' : `a webhook${row.endpointId ? ` for endpoint ${row.endpointId}` : ''}`;
      findings.push({
        jobId: row.jobId,
        since: row.createdAt + stallWarning,
        cause: channel === 'email' ? `mail${hasOwnCause ? ` ${error}` : ''}` : `webhook ${lane.slice(-8)}`,
        problem: `has ${what} that is not accepted (${answer})${shared ? `; all mail is paused since ${isoTime(shared.since)}` : ''}`,
      });
    }
  }
  return findings;
};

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
    const how = finalStatus === 'bounced' ? 'bounced' : `failed (${[error, smtpStatus].filter(Boolean).join(' ')})`;
    return {
      jobId,
      since: bouncedAt ?? finishedAt ?? createdAt,
      problem: `has not reached a required recipient: delivery ${id} ${how}`,
    };
  });
};

export const parkedJobs: Rule = async ({ keyring }, db, tenant, _now, most) => {
  const parked = await openJobs(db, tenant)
    .selectAll()
    .where('state', '=', 'parked')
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
