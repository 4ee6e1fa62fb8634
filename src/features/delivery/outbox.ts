import pMap from 'p-map';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { withTimeout } from '../../core/abort.ts';
import { sleep } from '../../core/clock.ts';
import { classify } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import type { Sent } from './channel.ts';
import { readPace, savePace, type Turn, takeTurn } from './pace.ts';
import { endIdlePause, findMailPause, type MailPause, updateMailPause } from './pause.ts';
import { beingSent, dueIn, dueLanes, findDelivery, listDeliveries, moveDelivery, overdue } from './queries.ts';
import { send } from './send.ts';
import { settle } from './settle.ts';
import { hasLiveSender } from './status.ts';
import { stopMessages } from './withdraw.ts';

const SENDS_A_LANE = 8;
const JOBS_AT_ONCE = 4;
const EXPIRIES_A_SWEEP = 500;
const TURN_POLL = 100;
/** Guards the pause, the rate and the count of connections. */
const PACE_LOCK = 'mail';
const INTERRUPTED: Sent = { outcome: 'unknown', error: 'interrupted' };

/** Each tenant has its own share of the lane for mail. */
const laneOf = ({ tenant, lane }: Pick<DeliveryRow, 'tenant' | 'lane'>): string => `${tenant} ${lane}`;
const mayStart = (turn: Turn): boolean => turn === 'send' || turn === 'probe';

/** Sends what is due. A message is marked before it goes, so that one whose sender dies is known to be in doubt. */
export class Outbox {
  readonly #context: Context;
  readonly #signal: AbortSignal;
  readonly #ownUrl: string | undefined;
  readonly #sending = new Map<string, { lane: string; sent: Promise<Turn> }>();
  /** The tenants that have sent mail, the latest last. */
  readonly #served = new Set<string>();
  #pause: MailPause | undefined;

  constructor(context: Context, signal: AbortSignal, ownUrl?: string) {
    this.#context = context;
    this.#signal = signal;
    this.#ownUrl = ownUrl;
  }

  /** Starts as many sends as there is room for. `onPause` is told when mail is paused, and when that ends. */
  async pump(onSent: (error?: unknown) => void, onPause?: (pause: MailPause | undefined) => void): Promise<void> {
    const context = this.#context;
    const due = await this.#listDue();
    const hasMail = due.some(({ channel }) => channel === 'email');
    const pace = hasMail ? await context.store.read((db) => readPace(context, db)) : undefined;
    const pause = pace ? pace.pause : await context.store.read(findMailPause);
    if (pause?.since !== this.#pause?.since || pause?.error !== this.#pause?.error) onPause?.(pause);
    this.#pause = pause;
    for (const delivery of due) {
      if (pace && delivery.channel === 'email' && !mayStart(takeTurn(pace, delivery.tenant))) continue;
      this.#begin(delivery).then((turn) => mayStart(turn) && onSent(), onSent);
    }
  }

  /** One message of each lane in turn, starting with the tenant that has waited longest. */
  async #listDue(): Promise<DeliveryRow[]> {
    const { store, clock, settings } = this.#context;
    const lanes = await store.read((db) => dueLanes(db, clock.now()));
    const served = [...this.#served];
    lanes.sort((one, other) => served.indexOf(one.tenant) - served.indexOf(other.tenant));
    const rounds: DeliveryRow[][] = [];
    for (const { lane, channel, tenant } of lanes) {
      const most = (channel === 'email' && settings.smtp?.connections) || SENDS_A_LANE;
      const room = most - [...this.#sending.values()].filter((other) => other.lane === laneOf({ tenant, lane })).length;
      const due = room > 0 ? await store.read((db) => dueIn(db, lane, clock.now(), room, tenant)) : [];
      for (const [round, delivery] of due.entries()) rounds[round] = [...(rounds[round] ?? []), delivery];
    }
    return rounds.flat().filter(({ id }) => !this.#sending.has(id));
  }

  /** Tries one message once. A mail waits for a connection and for the rate, but not for a pause to end. */
  async start(delivery: DeliveryRow): Promise<void> {
    const context = this.#context;
    const { store, clock } = context;
    while (!this.#signal.aborted) {
      const mustAsk = delivery.channel === 'email' && clock.now() < delivery.giveUpAt;
      const pace = mustAsk ? await store.read((db) => readPace(context, db)) : undefined;
      if (pace) this.#pause = pace.pause;
      const seen = pace ? takeTurn(pace, delivery.tenant) : 'send';
      if ((mayStart(seen) ? await this.#begin(delivery) : seen) !== 'busy') return;
      await sleep(clock, TURN_POLL, this.#signal);
      // The connections may be those of a sender that has died.
      if (context.settings.smtp?.connections) await sweepOutbox(context);
    }
  }

  #begin(delivery: DeliveryRow): Promise<Turn> {
    const { id } = delivery;
    const sent = this.#sending.get(id)?.sent ?? this.#attempt(delivery).finally(() => this.#sending.delete(id));
    this.#sending.set(id, { lane: laneOf(delivery), sent });
    return sent;
  }

  async idle(): Promise<void> {
    await Promise.allSettled([...this.#sending.values()].map(({ sent }) => sent));
  }

  async #attempt(due: DeliveryRow): Promise<Turn> {
    const context = this.#context;
    const { store, worker, clock } = context;
    if (clock.now() >= due.giveUpAt) return expire(context, due).then(() => 'send');
    // Another outbox of this process has it.
    if (worker.sends.has(due.id)) return 'busy';
    worker.sends.add(due.id);
    try {
      const job = await store.read((db) => getJob(db, due.jobId));
      if (job.withdrawnAt !== null && due.recipient) return await stopWithdrawn(context, job).then(() => 'send');
      const { connections, rateLimit } = context.settings.smtp ?? {};
      const isPaced = due.channel === 'email' && Boolean(connections || rateLimit || this.#pause);
      const claiming = { locks: isPaced ? [job, PACE_LOCK] : [job], journal: 'never' as const };
      const { turn, delivery } = await store.write((tx) => claim(context, tx, due, isPaced), claiming);
      if (!delivery) return turn;
      if (delivery.channel === 'email') {
        this.#served.delete(delivery.tenant);
        this.#served.add(delivery.tenant);
      }
      const sent = await this.#send(delivery);
      const movesPause = turn === 'probe' || (sent.outcome !== 'accepted' && sent.pausesMail);
      await store.write(
        async (tx) => {
          await settle(context, tx, delivery, sent);
          await updateMailPause(context, tx.db, sent, turn === 'probe');
        },
        { locks: movesPause ? [job, PACE_LOCK] : [job], journal: 'later' },
      );
      return turn;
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
      // A restore must know of each message that may have gone.
      await context.store.flushJournal();
      this.#signal.throwIfAborted();
      return await withTimeout(timeout, (signal) => send({ context, job, delivery, ownUrl: this.#ownUrl, signal }));
    } catch (error) {
      return { outcome: 'transient', error: classify(error).errorClass };
    }
  }
}

/** Marks a message as being sent, if its turn has come. It is read again, since it may have been withdrawn meanwhile. */
async function claim(context: Context, tx: Transaction, due: DeliveryRow, isPaced: boolean) {
  const pace = due.channel === 'email' ? await readPace(context, tx.db) : undefined;
  // A pause has begun since the caller looked, and only the holder of its lock may probe.
  if (pace?.pause && !isPaced) return { turn: 'paused' as const };
  const turn = pace ? takeTurn(pace, due.tenant) : 'send';
  const marks = { state: 'sending', attempts: due.attempts + 1, workerId: context.worker.id } as const;
  if (!mayStart(turn) || !(await moveDelivery(tx, due, marks))) return { turn };
  if (pace) await savePace(tx.db, pace);
  return { turn, delivery: await findDelivery(tx.db, due.id) };
}

/** Queues again what a worker was sending when it stopped, and gives up on what is overdue, however full its lane. */
export async function sweepOutbox(context: Context): Promise<void> {
  const { store, clock } = context;
  for (const delivery of await store.read(beingSent)) {
    if (await hasLiveSender(context, delivery)) continue;
    // Its sender may have only stalled, and shown life since.
    await store.write(async (tx) => {
      if (!(await hasLiveSender(context, delivery, tx.db))) await settle(context, tx, delivery, INTERRUPTED);
    });
  }
  const late = await store.read((db) => overdue(db, clock.now(), EXPIRIES_A_SWEEP));
  await Promise.all(late.map((delivery) => expire(context, delivery)));
  await endIdlePause(context);
}

/** A worker of format version 1 may queue a withdrawn job's messages, which the database lets nobody claim. */
async function stopWithdrawn(context: Context, job: Job): Promise<void> {
  const stop = async (tx: Transaction) =>
    stopMessages(context, tx, await getJob(tx.db, job.id), context.worker.author());
  await context.store.write(stop, { locks: [job] });
}

async function expire(context: Context, delivery: DeliveryRow): Promise<void> {
  const sent: Sent = {
    outcome: 'permanent',
    error: delivery.error ?? 'expired',
    smtpStatus: delivery.smtpStatus ?? undefined,
  };
  const job = await context.store.read((db) => getJob(db, delivery.jobId));
  await context.store.write((tx) => settle(context, tx, delivery, sent), { locks: [job] });
}

/** Sends one job's documents to those of its recipients that are due. The caller keeps a heartbeat going. */
export async function sendDue(context: Context, jobId: string, signal: AbortSignal): Promise<void> {
  await sweepOutbox(context);
  const outbox = new Outbox(context, signal);
  const deliveries = await context.store.read((db) => listDeliveries(db, [jobId]));
  const due = deliveries.filter(
    ({ state, readyAt, recipient }) => state === 'pending' && recipient && readyAt <= context.clock.now(),
  );
  await pMap(due, (delivery) => outbox.start(delivery), { concurrency: SENDS_A_LANE });
}

/** Tries messages once, for a caller that is no worker. Where a worker is quicker to take one, it waits for that send. */
export async function sendNow(context: Context, deliveries: DeliveryRow[]): Promise<void> {
  const { store, clock, worker } = context;
  const { signal } = new AbortController();
  const pending = deliveries.filter(({ state }) => state === 'pending');
  if (pending.length === 0) return;
  const jobIds = new Set(pending.map(({ jobId }) => jobId));
  // Without a heartbeat, a worker's sweep takes these sends for a dead process's, and repeats them.
  await worker.withHeartbeat(() => pMap(jobIds, (id) => sendDue(context, id, signal), { concurrency: JOBS_AT_ONCE }));
  async function isUnderWay(id: string): Promise<boolean> {
    const row = await store.read((db) => findDelivery(db, id));
    return row?.state === 'sending' && hasLiveSender(context, row);
  }
  for (const { id } of pending) while (await isUnderWay(id)) await sleep(clock, TURN_POLL, signal);
}
