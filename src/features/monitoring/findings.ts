import { DRILL_TENANT } from '../../adapters/database/scope.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { AlertName } from '../../core/api/health.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { HOST_LOST } from '../../engine/queries/attempts.ts';
import { overdueDeletions } from './deletions.ts';
import { endedByDeadline, heldPlaintext, openNearDeadline, openPastDeadline, quarantinesSince } from './queries.ts';
import type { Rule } from './rule.ts';
import { type Finding, MOST } from './rule.ts';
import { parkedJobs, stalledDeliveries, stalledJobs, unreachedRecipients, waitingForWorker } from './stalls.ts';

/** The alerts that the records tell of. */
type RuleName = Exclude<AlertName, 'not_ready'>;

/** The deadline rejects a job at once, so its alert has to outlast it to be seen. */
const MISS_REMEMBERED = 3_600_000;

const RULES: Record<RuleName, Rule> = {
  plaintext_overdue: overduePlaintext,
  cleanup_incident: cleanupIncidents,
  deadline_missed: missedDeadlines,
  deadline_near: nearDeadlines,
  deletion_overdue: overdueDeletions,
  no_worker: waitingForWorker,
  delivery_stalled: stalledDeliveries,
  recipient_unreached: unreachedRecipients,
  job_parked: parkedJobs,
  job_stalled: stalledJobs,
};

/** One finding for each job that breaks a rule, the oldest first. */
export async function listFindings(
  context: Context,
  tenant: string,
  name: RuleName,
  now: number,
  most = MOST,
): Promise<Finding[]> {
  const found = await context.store.read((db) => RULES[name](context, db, tenant, now, most));
  const byJob = new Map<string, Finding>();
  for (const finding of found.sort((a, b) => a.since - b.since)) {
    const key = `${finding.jobId ?? finding.problem} ${finding.cause}`;
    if (!byJob.has(key)) byJob.set(key, finding);
  }
  return [...byJob.values()].slice(0, most);
}

const onHost = (hostId: string) => (hostId ? ` on host ${hostId}` : '');

async function overduePlaintext({ settings }: Context, db: Db, tenant: string, now: number): Promise<Finding[]> {
  return (await heldPlaintext(db, tenant))
    .filter(({ startedAt }) => startedAt + settings.plaintextWindow < now)
    .map(({ jobId, startedAt, hostId, directory, draft }) => ({
      jobId,
      since: startedAt + settings.plaintextWindow,
      problem: `has had plaintext ${(directory ?? draft) ? 'on disk' : 'in memory'}${onHost(hostId)} since ${isoTime(startedAt)}`,
    }));
}

async function cleanupIncidents(context: Context, db: Db, tenant: string, now: number): Promise<Finding[]> {
  const { settings, worker } = context;
  // A worker's own flag follows a release only with its next heartbeat.
  const recent = await quarantinesSince(db, now - settings.lease);
  const failuresOf = (owner: string) =>
    recent
      .filter((row) => row.tenant === owner && row.releasedAt === null)
      .map(({ jobId, since, hostId, purgeError, purgedAt }) => {
        const left =
          purgedAt === null ? 'no work is admitted there' : 'a later one succeeded, but the quarantine stands';
        return { jobId, since, problem: `had a purge fail${onHost(hostId)} (${purgeError}); ${left}` };
      });
  const failed = failuresOf(tenant);
  const lost = (await heldPlaintext(db, tenant))
    .filter(({ purgeError }) => purgeError === HOST_LOST)
    .map(({ jobId, endedAt, hostId }) => ({
      jobId,
      since: endedAt ?? now,
      problem: `cannot be purged, since host ${hostId} no longer answers`,
    }));
  if (tenant !== settings.tenant) return [...failed, ...lost];
  // Nobody can look a drill's job up, but its quarantine stops everyone's work.
  const drills = failuresOf(DRILL_TENANT).map(({ since, problem }) => ({
    jobId: null,
    since,
    problem: `A drill ${problem}`,
  }));
  const strays = [...(await worker.peers(db)), worker]
    .filter(({ quarantined, hostId }) => quarantined && !recent.some((row) => row.hostId === hostId))
    .map(({ hostId }) => ({
      jobId: null,
      since: now,
      problem: `A job directory that is on no record cannot be removed${onHost(hostId)}; no work is admitted there`,
    }));
  return [...failed, ...lost, ...drills, ...strays];
}

async function missedDeadlines(_: Context, db: Db, tenant: string, now: number, most: number): Promise<Finding[]> {
  const late = [
    ...(await openPastDeadline(db, tenant, now, most)),
    ...(await endedByDeadline(db, tenant, now - MISS_REMEMBERED, most)),
  ];
  return late.map(({ id, deadline }) => ({
    jobId: id,
    since: deadline,
    problem: `missed its deadline of ${isoTime(deadline)}`,
  }));
}

async function nearDeadlines(
  { settings }: Context,
  db: Db,
  tenant: string,
  now: number,
  most: number,
): Promise<Finding[]> {
  const near = await openNearDeadline(db, tenant, now, settings.deadlineWarning, most);
  return near.map(({ id, deadline, acceptedAt }) => ({
    jobId: id,
    since: deadline - Math.min(settings.deadlineWarning, Math.floor((deadline - acceptedAt) / 4)),
    problem: `must end by ${isoTime(deadline)}`,
  }));
}
