import { recordAction } from '../../adapters/database/events.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { backoff } from '../../core/retry.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import type { Sent } from './channel.ts';
import { conclude } from './outcome.ts';
import { findDelivery, moveDelivery } from './queries.ts';

const ACTIONS = {
  accepted: 'sent',
  transient: 'send_deferred',
  permanent: 'send_failed',
  unknown: 'send_unknown',
} as const;

/** Records how a send ended, unless the delivery has moved on since it was read. */
export async function settle(context: Context, tx: Transaction, delivery: DeliveryRow, sent: Sent): Promise<void> {
  const changes = changesFor(context, delivery, sent);
  const isStopped = changes.state === 'pending' && (await findDelivery(tx.db, delivery.id))?.withdrawnAt;
  const ending = isStopped && ({ state: 'failed', error: 'withdrawn', finishedAt: context.clock.now() } as const);
  const settled = await moveDelivery(tx, delivery, { ...changes, ...ending });
  if (!settled) return;
  const isSameCause = settled.error === delivery.error && settled.smtpStatus === delivery.smtpStatus;
  if (sent.outcome === 'transient' && isSameCause) return;
  const job = await getJob(tx.db, delivery.jobId);
  const action = isStopped && sent.outcome === 'transient' ? ACTIONS.permanent : ACTIONS[sent.outcome];
  recordAction(
    tx,
    job,
    { action, subject: delivery.id, reasonCode: settled.error ?? undefined },
    context.worker.author(),
  );
  if (settled.finishedAt !== null) await conclude(context, tx, job, settled);
}

function changesFor(
  { clock, settings }: Context,
  { attempts, unknownSends, giveUpAt }: DeliveryRow,
  sent: Sent,
): Partial<DeliveryRow> {
  const now = clock.now();
  if (sent.outcome === 'accepted')
    return { state: 'accepted', error: null, smtpStatus: null, providerId: sent.providerId ?? null, finishedAt: now };
  const cause = { error: sent.error, smtpStatus: sent.smtpStatus ?? null };
  if (sent.outcome === 'permanent') return { state: 'failed', ...cause, finishedAt: now };
  // The pause does the waiting. The message goes to the back of the line, so that another is the next probe.
  if (sent.pausesMail) return { state: 'pending', ...cause, attempts: attempts - 1, readyAt: now + 1 };
  const policy = { retryDelay: settings.retryDelay, maxRetryDelay: settings.maxDeliveryDelay };
  const delay = Math.max(backoff(attempts, policy, Math.random()), sent.retryAfter ?? 0);
  return {
    state: 'pending',
    ...cause,
    unknownSends: unknownSends + Number(sent.outcome === 'unknown'),
    readyAt: Math.min(now + delay, giveUpAt),
  };
}
