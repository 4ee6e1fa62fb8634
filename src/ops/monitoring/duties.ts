import type { Context } from '../../jobs/context.ts';
import { startDuties } from '../../jobs/duty.ts';
import { recordEvaluation } from './evaluator.ts';
import { watchedTenants } from './load.ts';
import { sendNews } from './pager.ts';
import { takeSamples, timeBatches } from './samples.ts';

/** What a worker does about metrics and alerts. Gives the function that stops it. */
export function startMonitoring(context: Context): () => Promise<unknown> {
  return startDuties(context, {
    shared: {
      alerts: raiseAlerts,
      samples: () => timeBatches(context).then(() => takeSamples(context)),
    },
    interval: context.settings.checkInterval,
  });
}

/** Evaluates first and sends second, so that a receiver that hangs costs no snapshot. What fails is sent the next time. */
export async function raiseAlerts(context: Context, signal: AbortSignal): Promise<void> {
  const { onError } = context.worker;
  const tenants = await watchedTenants(context);
  // One tenant's failure must not silence the others.
  for (const tenant of tenants) await recordEvaluation(context, tenant).catch((error) => onError('alerts', error));
  for (const kind of ['alerts', 'retention'] as const) {
    const failures = await Promise.all(tenants.map((tenant) => sendNews(context, tenant, kind, signal)));
    for (const code of failures) {
      if (code === undefined || signal.aborted) continue;
      context.meter.count('', 'alert_failures', code);
      onError('alertUrl', Object.assign(new Error('The message was not accepted.'), { code }));
    }
  }
}
