import { recordAction } from '../../adapters/database/events.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { withTimeout } from '../../core/abort.ts';
import { classify } from '../../core/errors.ts';
import { backoff } from '../../core/retry.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import type { Sent } from './channel.ts';
import { conclude } from './outcome.ts';
import { beingSent, dueIn, dueLanes, listDeliveries, moveDelivery, overdue } from './queries.ts';
import { send } from './send.ts';

const SENDS_A_LANE = 8;
const EXPIRIES_A_SWEEP = 500;
const INTERRUPTED: Sent = { outcome: 'unknown', error: 'interrupted' };

/** Sends what is due. A message is marked before it goes, so that one whose sender dies is known to be in doubt. */
export class Outbox {
  readonly #context: Context;
  readonly #signal: AbortSignal;
  readonly #ownUrl: string | undefined;
  readonly #sending = new Map<string, { lane: string; sent: Promise<void> }>();

  constructor(context: Context, signal: AbortSignal, ownUrl?: string) {
    this.#context = context;
    this.#signal = signal;
    this.#ownUrl = ownUrl;
  }

  /** Starts as many sends as each lane has room for. */
  async pump(onSent: (error?: unknown) => void): Promise<void> {
    const { store, clock } = this.#context;
    for (const { lane } of await store.read((db) => dueLanes(db, clock.now()))) {
      const room = SENDS_A_LANE - [...this.#sending.values()].filter((other) => other.lane === lane).length;
      const due = room > 0 ? await store.read((db) => dueIn(db, lane, clock.now(), room)) : [];
      for (const delivery of due) this.start(delivery).then(onSent, onSent);
    }
  }

  start(delivery: DeliveryRow): Promise<void> {
    const { id, lane } = delivery;
    const sent = this.#sending.get(id)?.sent ?? this.#attempt(delivery).finally(() => this.#sending.delete(id));
    this.#sending.set(id, { lane, sent });
    return sent;
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#sending.values()].map(({ sent }) => sent));
  }

  async #attempt(due: DeliveryRow): Promise<void> {
    const context = this.#context;
    const { store, worker, clock } = context;
    if (clock.now() >= due.giveUpAt) return expire(context, due);
    worker.sends.add(due.id);
    try {
      const delivery = await store.write((tx) =>
        moveDelivery(tx, due, { state: 'sending', attempts: due.attempts + 1, workerId: worker.id }),
      );
      if (!delivery) return;
      const sent = await this.#send(delivery);
      await store.write((tx) => settle(context, tx, delivery, sent));
    } finally {
      worker.sends.delete(due.id);
    }
  }

  /** A server that says nothing is left when the message's time is up, or when the worker stops. */
  async #send(delivery: DeliveryRow): Promise<Sent> {
    const context = this.#context;
    const job = await context.store.read((db) => getJob(db, delivery.jobId));
    const { clock } = context;
    const timeout = { after: delivery.giveUpAt - clock.now(), signal: this.#signal, clock };
    try {
      this.#signal.throwIfAborted();
      return await withTimeout(timeout, (signal) => send({ context, job, delivery, ownUrl: this.#ownUrl, signal }));
    } catch (error) {
      return { outcome: 'transient', error: classify(error).errorClass };
    }
  }
}

/** Queues again what a worker was sending when it stopped, and gives up on what is overdue, however full its lane. */
export async function sweepOutbox(context: Context): Promise<void> {
  const { store, worker, clock } = context;
  for (const delivery of await store.read(beingSent)) {
    const isLive =
      delivery.workerId === worker.id ? worker.sends.has(delivery.id) : await worker.isAlive(delivery.workerId ?? '');
    if (!isLive) await store.write((tx) => settle(context, tx, delivery, INTERRUPTED));
  }
  const late = await store.read((db) => overdue(db, clock.now(), EXPIRIES_A_SWEEP));
  await Promise.all(late.map((delivery) => expire(context, delivery)));
}

function expire(context: Context, delivery: DeliveryRow): Promise<void> {
  const sent: Sent = { outcome: 'permanent', error: delivery.error ?? 'expired' };
  return context.store.write((tx) => settle(context, tx, delivery, sent));
}

/** Sends one job's documents to those of its recipients that are due. */
export async function sendDue(context: Context, jobId: string, signal: AbortSignal): Promise<void> {
  await sweepOutbox(context);
  const outbox = new Outbox(context, signal);
  const deliveries = await context.store.read((db) => listDeliveries(db, [jobId]));
  const due = deliveries.filter(
    ({ state, readyAt, recipient }) => state === 'pending' && recipient && readyAt <= context.clock.now(),
  );
  await Promise.all(due.map((delivery) => outbox.start(delivery)));
}

async function settle(context: Context, tx: Transaction, delivery: DeliveryRow, sent: Sent): Promise<void> {
  const author = context.worker.author();
  const settled = await moveDelivery(tx, delivery, changesFor(context, delivery, sent));
  if (!settled || sent.outcome === 'transient') return;
  const job = await getJob(tx.db, delivery.jobId);
  const action = ({ accepted: 'sent', permanent: 'send_failed', unknown: 'send_unknown' } as const)[sent.outcome];
  recordAction(tx, job, { action, subject: delivery.id, reasonCode: settled.error ?? undefined }, author);
  if (settled.finishedAt !== null) await conclude(context, tx, job, settled);
}

function changesFor(
  { clock, settings }: Context,
  { attempts, unknownSends, giveUpAt }: DeliveryRow,
  sent: Sent,
): Partial<DeliveryRow> {
  const now = clock.now();
  if (sent.outcome === 'accepted') return { state: 'accepted', error: null, finishedAt: now };
  if (sent.outcome === 'permanent') return { state: 'failed', error: sent.error, finishedAt: now };
  const policy = { retryDelay: settings.retryDelay, maxRetryDelay: settings.maxDeliveryDelay };
  const delay = Math.max(backoff(attempts, policy, Math.random()), sent.retryAfter ?? 0);
  return {
    state: 'pending',
    error: sent.error,
    unknownSends: unknownSends + Number(sent.outcome === 'unknown'),
    readyAt: Math.min(now + delay, giveUpAt),
  };
}
