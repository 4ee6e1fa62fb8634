import type { Health } from '../../core/api/health.ts';
import type { Context } from '../../engine/context.ts';
import { startPeriodicTasks } from '../../engine/periodic.ts';
import { describeSnapshot, recordEvaluation } from './evaluator.ts';
import { evaluate, healthUnseen } from './health.ts';
import { watchedTenants } from './load.ts';
import { sendNews } from './pager.ts';
import { findFaults } from './readiness.ts';
import { MOST } from './rule.ts';
import { takeSamples, timeBatches } from './samples.ts';
import { newestSnapshot, saveSnapshots } from './snapshots.ts';
import { hasWorker } from './stalls.ts';

/** What a worker does about metrics and alerts. Gives the function that stops it. */
export function startMonitoring(context: Context): () => Promise<unknown> {
  return startPeriodicTasks(context, {
    own: [takeTurnAtAlerts],
    shared: { samples: () => timeBatches(context).then(() => takeSamples(context)) },
    interval: context.settings.checkInterval,
  });
}

/** For a process without a worker: somebody must say that none runs. */
export async function standInAtAlerts(context: Context, signal: AbortSignal): Promise<void> {
  const isWatched = await context.store.read((db) => hasWorker(db, context.clock.now())).catch(() => true);
  if (!isWatched) await takeTurnAtAlerts(context, signal);
}

/** Taking turns needs a write. While none succeeds, every worker pages, which is better than none. */
async function takeTurnAtAlerts(context: Context, signal: AbortSignal): Promise<void> {
  const { store, settings } = context;
  let hadTurn = false;
  try {
    await saveSnapshots(context);
    await store.queue.alone('alerts', settings.checkInterval / 2, () => {
      hadTurn = true;
      return raiseAlerts(context, signal);
    });
  } catch (error) {
    if (hadTurn) throw error;
    await raiseAlerts(context, signal);
  }
}

/** Evaluates first and sends second, so that a receiver that hangs costs no snapshot. What fails is sent the next time. */
export async function raiseAlerts(context: Context, signal: AbortSignal): Promise<void> {
  const { onError } = context.worker;
  const tenants = await watchedTenants(context).catch(() => [context.settings.tenant]);
  // One tenant's failure must not silence the others.
  for (const tenant of tenants) {
    await healthToPage(context, tenant)
      .then((health) => recordEvaluation(context, tenant, health))
      .catch((error) => onError('alerts', error));
  }
  for (const kind of ['alerts', 'retention'] as const) {
    const failures = await Promise.all(tenants.map((tenant) => sendNews(context, tenant, kind, signal)));
    for (const code of failures) {
      if (code === undefined || signal.aborted) continue;
      context.meter.count('', 'alert_failures', code);
      onError('alertUrl', Object.assign(new Error('The message was not accepted.'), { code }));
    }
  }
  await saveSnapshots(context).catch((error) => onError('alerts', error));
}

/** A fault stops every tenant, and is paged once: for the installation's own. */
async function healthToPage(context: Context, tenant: string): Promise<Health> {
  if (tenant !== context.settings.tenant) return (await evaluate(context, tenant, undefined, MOST)).health;
  const own = await findFaults(context);
  try {
    return (await evaluate(context, tenant, own, MOST)).health;
  } catch (error) {
    if (own.length === 0) throw error;
    const known = await newestSnapshot(context, tenant, 'alerts');
    return healthUnseen(context, own, known ? describeSnapshot(known).alerts : []);
  }
}
