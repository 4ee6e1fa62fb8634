import { listEvents } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { ALERTS, type Alert, type AlertName, type Health } from '../../core/api/health.ts';
import { isoTime } from '../../core/clock.ts';
import { isInAttempt, type State, TRANSITIONS } from '../../core/states.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { isSigned } from '../../engine/queries/signatures.ts';
import type { Fault } from '../../engine/worker.ts';
import { listFindings } from './findings.ts';
import { faultsOfOthers } from './readiness.ts';
import type { Finding } from './rule.ts';

const LISTED = 25;

const LIGHTS: Record<AlertName, 'delivery' | 'plaintext'> = {
  plaintext_overdue: 'plaintext',
  cleanup_incident: 'plaintext',
  not_ready: 'delivery',
  deadline_missed: 'delivery',
  deadline_near: 'delivery',
  deletion_overdue: 'plaintext',
};

/**
 * Evaluates every rule for a tenant. `counts` has the number of jobs that break each. Without this process's `faults`,
 * it leaves `not_ready` out.
 */
export async function evaluate(context: Context, tenant: string, faults?: Fault[]) {
  const now = context.clock.now();
  const counts = new Map<AlertName, number>();
  const alerts: Alert[] = [];
  for (const name of ALERTS) {
    if (name === 'not_ready') {
      const others = faults ? await context.store.read((db) => faultsOfOthers(context, db)) : [];
      const found = alertsOn([...(faults ?? []), ...others]);
      counts.set(name, found.length);
      alerts.push(...found.slice(0, LISTED));
      continue;
    }
    const found = await listFindings(context, tenant, name, now);
    counts.set(name, found.length);
    const listed = found.slice(0, LISTED);
    alerts.push(
      ...(await context.store.read((db) => Promise.all(listed.map((one) => alertOn(context, db, name, one))))),
    );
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

/** For when the records cannot be read. Neither light is known to be green, and what fired `before` is not resolved. */
export function healthUnseen({ clock }: Context, faults: Fault[], before: Alert[]): Health {
  const alerts = [...alertsOn(faults), ...before.filter(({ name }) => name !== 'not_ready')];
  return { time: isoTime(clock.now()), delivery: 'red', plaintext: 'red', firing: alerts.length, alerts };
}

/** One for each cause, however many processes have met it. */
function alertsOn(faults: Fault[]): Alert[] {
  const earliest = new Map(faults.toSorted((a, b) => b.since - a.since).map(({ reason, since }) => [reason, since]));
  return [...earliest].map(([summary, since]) => ({
    name: 'not_ready',
    jobId: null,
    state: null,
    stalledTransition: null,
    signaturePresent: false,
    since: isoTime(since),
    summary,
    runbook: 'docs/runbook.md#not_ready',
  }));
}

async function alertOn(context: Context, db: Db, name: AlertName, { jobId, since, problem }: Finding): Promise<Alert> {
  const job = jobId === null ? undefined : await getJob(db, jobId);
  const stalledTransition = job ? await findStalledTransition(context, db, name, job) : null;
  const signaturePresent = job !== undefined && isSigned(job);
  const signature = signaturePresent ? 'A signature exists.' : 'No signature exists.';
  return {
    name,
    jobId,
    state: job?.state ?? null,
    stalledTransition,
    signaturePresent,
    since: isoTime(since),
    summary: job ? `Job ${jobId} ${problem}. Stalled at ${stalledTransition}. ${signature}` : `${problem}.`,
    runbook: `docs/runbook.md#${name}`,
  };
}

async function findStalledTransition({ kinds }: Context, db: Db, name: AlertName, job: Job): Promise<string> {
  const { state, kind } = job;
  if (name === 'deletion_overdue') return `${state} → deleted`;
  if (LIGHTS[name] === 'plaintext' && !isInAttempt(state)) return `${state} → purged`;
  const from = state === 'rejected' ? await stateBeforeRejection(db, job) : state;
  return `${from} → ${from === 'decrypted' ? kinds[kind].afterDecryption : (TRANSITIONS[from][0] ?? 'delivered')}`;
}

async function stateBeforeRejection(db: Db, { id }: Job): Promise<State> {
  return (await listEvents(db, id)).findLast(({ to }) => to === 'rejected')?.from ?? 'accepted';
}
