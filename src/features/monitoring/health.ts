import { listEvents } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { ALERTS, type Alert, type AlertName, type Health } from '../../core/api/health.ts';
import { isoTime } from '../../core/clock.ts';
import { orUndefined } from '../../core/errors.ts';
import { isInAttempt, type State, TRANSITIONS } from '../../core/states.ts';
import type { Context } from '../../engine/context.ts';
import { decryptKey } from '../../engine/details.ts';
import { findJob, getJob } from '../../engine/queries/jobs.ts';
import { isSigned } from '../../engine/queries/signatures.ts';
import type { Fault } from '../../engine/worker.ts';
import { listFindings } from './findings.ts';
import { faultsOfOthers } from './readiness.ts';
import type { Finding } from './rule.ts';
import { MOST } from './rule.ts';

type Counted = Finding & { count?: number };

export const LISTED = 25;

const LIGHTS: Record<AlertName, 'delivery' | 'plaintext'> = {
  plaintext_overdue: 'plaintext',
  cleanup_incident: 'plaintext',
  not_ready: 'delivery',
  deadline_missed: 'delivery',
  deadline_near: 'delivery',
  deletion_overdue: 'plaintext',
  no_worker: 'delivery',
  delivery_stalled: 'delivery',
  recipient_unreached: 'delivery',
  job_parked: 'delivery',
  job_stalled: 'delivery',
};

/**
 * Evaluates every rule for a tenant. `counts` has the number of jobs that break each. Without this process's `faults`,
 * it leaves `not_ready` out.
 */
export async function evaluate(context: Context, tenant: string, faults?: Fault[], listed = LISTED) {
  const now = context.clock.now();
  const counts = new Map<AlertName, number>();
  const alerts: Alert[] = [];
  for await (const [name, found] of findAll(context, tenant, now, faults)) {
    counts.set(name, found.length);
    alerts.push(...(await describeFindings(context, name, byCause(found).slice(0, listed))));
  }
  const colourOf = (light: string) => (alerts.some(({ name }) => LIGHTS[name] === light) ? 'red' : 'green');
  const health: Health = {
    time: isoTime(now),
    delivery: colourOf('delivery'),
    plaintext: colourOf('plaintext'),
    firing: [...counts.values()].reduce((sum, count) => sum + count),
    alerts,
  };
  return { health, counts };
}

/** Up to `most` findings of each alert, the gravest alert first. */
export async function* findAll(
  context: Context,
  tenant: string,
  now: number,
  faults: Fault[] | undefined,
  most = MOST,
) {
  async function find(name: AlertName): Promise<Finding[]> {
    if (name !== 'not_ready') return listFindings(context, tenant, name, now, most);
    return findingsIn(faults ? [...faults, ...(await context.store.read((db) => faultsOfOthers(context, db)))] : []);
  }
  const named = new Set<string | null>();
  for (const [name, found] of await Promise.all(ALERTS.map(async (name) => [name, await find(name)] as const))) {
    // The last alert is for the jobs that no other explains.
    yield [name, name === 'job_stalled' ? found.filter(({ jobId }) => !named.has(jobId)) : found] as const;
    for (const { jobId } of found) named.add(jobId);
  }
}

/** The first finding of a cause stands for the others. */
function byCause(findings: Finding[]): Counted[] {
  const groups = new Map<unknown, Counted>();
  for (const finding of findings) {
    const first = groups.get(finding.cause ?? finding) ?? { ...finding, count: 0 };
    groups.set(finding.cause ?? finding, { ...first, count: (first.count ?? 0) + 1 });
  }
  return [...groups.values()];
}

/** For when the records cannot be read. Neither light is known to be green, and what fired `before` is not resolved. */
export function healthUnseen({ clock }: Context, faults: Fault[], before: Alert[]): Health {
  const own = findingsIn(faults).map((finding) => alertWithoutJob('not_ready', finding));
  const alerts = [...own, ...before.filter(({ name }) => name !== 'not_ready')];
  return { time: isoTime(clock.now()), delivery: 'red', plaintext: 'red', firing: alerts.length, alerts };
}

/** One for each cause, however many processes have met it. */
function findingsIn(faults: Fault[]): Finding[] {
  const earliest = new Map(faults.toSorted((a, b) => b.since - a.since).map(({ reason, since }) => [reason, since]));
  return [...earliest].map(([reason, since]) => ({ jobId: null, since, problem: reason.replace(/\.$/, '') }));
}

const alertWithoutJob = (name: AlertName, { since, problem }: Finding): Alert => ({
  name,
  jobId: null,
  state: null,
  stalledTransition: null,
  signaturePresent: false,
  since: isoTime(since),
  summary: `${problem}.`,
  runbook: `docs/runbook.md#${name}`,
});

export async function describeFindings(context: Context, name: AlertName, findings: Counted[]): Promise<Alert[]> {
  const alerts: Alert[] = [];
  for (const finding of findings) {
    const { jobId } = finding;
    alerts.push(
      jobId === null
        ? alertWithoutJob(name, finding)
        : await context.store.read((db) => alertOn(context, db, name, jobId, finding)),
    );
  }
  return alerts;
}

async function alertOn(context: Context, db: Db, name: AlertName, jobId: string, finding: Counted): Promise<Alert> {
  const { problem, cause, count = 1 } = finding;
  const job = await getJob(db, jobId);
  const stalledTransition = await findStalledTransition(context, db, name, job);
  const signaturePresent = isSigned(job);
  const signature = signaturePresent ? 'A signature exists.' : 'No signature exists.';
  // A message's trouble is told in full by the problem, and the job may well have ended.
  const stalled =
    name === 'delivery_stalled' || name === 'recipient_unreached' ? '' : ` Stalled at ${stalledTransition}.`;
  const others = count > 1 ? ` ${count} jobs have this cause.` : '';
  return {
    ...alertWithoutJob(name, finding),
    ...{ jobId, state: job.state, stalledTransition, signaturePresent },
    ...(cause && { cause, count }),
    summary: `Job ${jobId} ${problem}.${stalled} ${signature}${others}`,
  };
}

/** Looks up each alert's business key, which is never stored with it. */
export function withKeys({ store, keyring }: Context, alerts: Alert[]): Promise<Alert[]> {
  const named = async (alert: Alert) => {
    // A page goes out even if the database or the key cannot be read.
    const job = alert.jobId && (await store.read((db) => findJob(db, alert.jobId ?? '')).catch(() => undefined));
    return { ...alert, key: (job && orUndefined(() => decryptKey(keyring, job))) || null };
  };
  return Promise.all(alerts.map(named));
}

async function findStalledTransition({ kinds }: Context, db: Db, name: AlertName, job: Job): Promise<string> {
  const { state, kind } = job;
  if (name === 'deletion_overdue') return `${state} → deleted`;
  if (LIGHTS[name] === 'delivery' && job.finishedAt !== null && isSigned(job) && name !== 'deadline_missed')
    return `${state} → received`;
  if (LIGHTS[name] === 'plaintext' && !isInAttempt(state)) return `${state} → purged`;
  const from = state === 'rejected' ? await stateBeforeRejection(db, job) : state;
  return `${from} → ${from === 'decrypted' ? kinds[kind].afterDecryption : (TRANSITIONS[from][0] ?? 'delivered')}`;
}

async function stateBeforeRejection(db: Db, { id }: Job): Promise<State> {
  return (await listEvents(db, id)).findLast(({ to }) => to === 'rejected')?.from ?? 'accepted';
}
