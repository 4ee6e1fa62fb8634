import { type CounterName, type HistogramName, listMeasures, type MeasureRow } from '../adapters/database/measures.ts';
import { ALERTS } from '../core/api/health.ts';
import { isOutage } from '../core/errors.ts';
import { isTerminal, STATES } from '../core/states.ts';
import type { Context } from '../engine/context.ts';
import { BUCKETS } from '../engine/meter.ts';
import type { Fault } from '../engine/worker.ts';
import { evaluate } from '../features/monitoring/health.ts';
import { measureLoad, watchedTenants } from '../features/monitoring/load.ts';
import { countOutbox } from '../features/monitoring/queries.ts';
import { findFaults } from '../features/monitoring/readiness.ts';
import { Exposition, type Labels } from './exposition.ts';

/** The figures of the whole installation. They come from the database, so every process serves the same. */
export async function installationMetrics(context: Context): Promise<string> {
  const page = await readMetrics(context).catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
  return (page ?? new Exposition()).add('chancery_database_up', {}, page ? 1 : 0).text();
}

async function readMetrics(context: Context): Promise<Exposition> {
  const page = new Exposition();
  const measures = await context.store.read((db) => listMeasures(db, ''));
  page.histogram('chancery_audit_commit_seconds', {}, BUCKETS.commit_time, observed(measures, 'commit_time'));
  const failures = [...counted(measures, 'alert_failures').values()].reduce((sum, count) => sum + count, 0);
  page.add('chancery_alert_send_failures_total', {}, failures);
  const workers = await context.store.read((db) => context.worker.peers(db));
  page.add('chancery_workers', {}, workers.filter(({ role }) => role === 'worker').length);
  const faults = await findFaults(context);
  for (const tenant of await watchedTenants(context)) {
    const load = await measureLoad(context, tenant);
    addLoad(page, tenant, load);
    addCounters(page, tenant, load.measures);
    await addOutbox(page, tenant, context);
    await addAlerts(page, tenant, context, faults);
  }
  return page;
}

function addLoad(page: Exposition, tenant: string, load: Awaited<ReturnType<typeof measureLoad>>): void {
  for (const state of STATES.filter((state) => !isTerminal(state))) {
    const { age = 0, count = 0 } = load.states.find((open) => open.state === state) ?? {};
    page.add('delivery_job_age_seconds', { tenant, state }, age);
    page.add('chancery_open_jobs', { tenant, state }, count);
  }
  page.add('chancery_oldest_admitted_job_age_seconds', { tenant }, load.admittedAge);
  page.add('chancery_oldest_plaintext_directory_age_seconds', { tenant }, load.directoryAge);
  for (const place of ['memory', 'disk'] as const) {
    page.add('chancery_temporary_reserved_bytes', { tenant, place }, load.reserved[place]);
    page.add('chancery_temporary_used_bytes', { tenant, place }, load.used[place]);
  }
}

/** Prometheus misses a counter's first rise unless it has seen its zero, so the usual labels are there from the start. */
const COUNTERS = [
  ['chancery_jobs_finished_total', 'outcomes', 'outcome', ['delivered', 'rejected']],
  ['chancery_retries_total', 'retries', 'error_class', ['unavailable', 'lease_lost', 'internal']],
  ['chancery_rejections_total', 'rejections', 'error_class', ['validation_failed', 'deadline_exceeded']],
  ['chancery_duplicates_suppressed_total', 'duplicates', 'match', ['business_key', 'idempotency_key']],
  ['chancery_cleanup_failures_total', 'cleanup_failures', 'cause', ['purge_failed', 'host_lost']],
] as const;

function addCounters(page: Exposition, tenant: string, measures: MeasureRow[]): void {
  for (const [metric, name, label, usual] of COUNTERS) {
    const counts = counted(measures, name);
    for (const value of new Set([...usual, ...counts.keys()]))
      page.add(metric, { tenant, [label]: value }, counts.get(value) ?? 0);
  }
  page.histogram('chancery_batch_completion_seconds', { tenant }, BUCKETS.batch_time, observed(measures, 'batch_time'));
}

async function addOutbox(page: Exposition, tenant: string, { store, clock }: Context): Promise<void> {
  const waiting = await store.read((db) => countOutbox(db, tenant));
  const now = clock.now();
  for (const channel of ['email', 'webhook']) {
    const { count = 0, createdAt = now } = waiting.find((row) => row.channel === channel) ?? {};
    page.add('chancery_outbox_lag_seconds', { tenant, channel }, Math.max(now - createdAt, 0) / 1000);
    page.add('chancery_outbox_messages', { tenant, channel }, count);
  }
}

async function addAlerts(page: Exposition, tenant: string, context: Context, faults: Fault[]): Promise<void> {
  const { health, counts } = await evaluate(context, tenant, faults);
  for (const light of ['delivery', 'plaintext'] as const)
    page.add('chancery_healthy', { tenant, light }, Number(health[light] === 'green'));
  for (const name of ALERTS) page.add('chancery_alerts_firing', { tenant, name }, counts.get(name) ?? 0);
  page.add('chancery_retention_overdue_jobs', { tenant }, counts.get('deletion_overdue') ?? 0);
  const named = health.alerts.map(
    ({ name, jobId, stalledTransition, signaturePresent }): Labels => ({
      tenant,
      name,
      job_id: jobId ?? 'none',
      stalled_transition: stalledTransition ?? 'none',
      signature_present: String(signaturePresent),
    }),
  );
  // The strays of two hosts have the same labels, and a series may appear only once.
  for (const labels of new Map(named.map((one) => [`${one.name} ${one.job_id}`, one])).values())
    page.add('chancery_alert', labels, 1);
}

function counted(measures: MeasureRow[], wanted: CounterName | HistogramName): Map<string, number> {
  return new Map(measures.filter(({ name }) => name === wanted).map(({ label, value }) => [label, value]));
}

function observed(measures: MeasureRow[], name: HistogramName) {
  const counts = counted(measures, name);
  return { counts, sum: (counts.get('sum') ?? 0) / 1e6 };
}
