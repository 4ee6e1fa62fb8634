import type { Context } from '../../jobs/context.ts';
import { startDuties } from '../../jobs/duty.ts';
import { recordEvaluation } from './evaluator.ts';
import { watchedTenants } from './load.ts';
import { sendNews } from './pager.ts';
import { takeSamples, timeBatches } from './samples.ts';

type OnError = (during: string, error: unknown) => void;

/** What a worker does about metrics and alerts. Gives the function that stops it. */
export function startMonitoring(context: Context, onError: OnError): () => Promise<unknown> {
  const stopper = new AbortController();
  const stop = startDuties(context, {
    shared: {
      alerts: () => raiseAlerts(context, stopper.signal, onError),
      samples: () => timeBatches(context).then(() => takeSamples(context)),
    },
    interval: context.settings.checkInterval,
  });
  return () => {
    stopper.abort();
    return stop();
  };
}

/** Evaluates first and sends second, so that a receiver that hangs costs no snapshot. What fails is sent the next time. */
export async function raiseAlerts(context: Context, signal: AbortSignal, onError: OnError): Promise<void> {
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
