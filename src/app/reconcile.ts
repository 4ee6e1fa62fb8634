import pMap from 'p-map';
import type { Job } from '../adapters/database/schema.ts';
import type { Db } from '../adapters/database/store.ts';
import type { State } from '../core/states.ts';
import { type Caller, record } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { enforceDeadlines } from '../engine/deadlines.ts';
import { listAttempts, strandedAttempts, unpurgedAttempts } from '../engine/queries/attempts.ts';
import { getJob } from '../engine/queries/jobs.ts';
import { isSigned } from '../engine/queries/signatures.ts';
import { reconcile } from '../engine/reconcile.ts';
import { checkVault } from '../engine/vault-marker.ts';
import { beingSent, dueIn, dueLanes, findDelivery } from '../features/delivery/queries.ts';

interface Repaired {
  jobId: string;
  tenant: string;
  /** Its state before the repair. */
  found: State;
  state: State;
  signaturePresent: boolean;
  /** What it still waits for: a purge, a recipient, a worker, its own command to be run again, or an operator. */
  needs: 'purge' | 'delivery' | 'worker' | 'command' | 'operator' | null;
}

export interface Reconciliation {
  /** Of every tenant, since a host's plaintext is repaired as a whole. */
  jobs: Repaired[];
  /** The messages that were tried, and those of them that were accepted. */
  messages: { tried: number; accepted: number };
  /** Job directories that were on no record. */
  strays: { removed: number; remaining: number };
  /** Attempts that were left alone, because their lease stands. */
  running: number;
  /** Whether a failed purge still keeps this host from admitting work. */
  quarantined: boolean;
}

const SENDS_AT_ONCE = 8;
const MOST_SENDS_A_LANE = 10_000;

/** No step here reaches a signer. An unsigned job is only queued again, for whoever has its inputs. */
export async function reconcileAll(context: Context, caller: Caller, signal: AbortSignal): Promise<Reconciliation> {
  const { store, worker } = context;
  const stuck = await reconcile(context);
  await enforceDeadlines(context);
  const messages = await repairDeliveries(context, signal);

  for (const attempt of await store.read(strandedAttempts)) await noteJobOf(context, attempt);
  const { found, strays } = worker.repairs.take();
  const jobs = await pMap(found, ([id, state]) => store.read((db) => describe(db, id, state)), { concurrency: 4 });
  const running = (await store.read(unpurgedAttempts)).filter(({ endedAt }) => endedAt === null).length;
  const reasonCode = `jobs:${jobs.length} messages:${messages.tried} strays:${strays}`;
  await record(context, caller, { action: 'reconciled', reasonCode });
  return {
    jobs,
    messages,
    strays: { removed: strays, remaining: stuck.length },
    running,
    quarantined: worker.quarantined,
  };
}

/** Frees the messages that a dead sender held. What is due is then sent once, unless a worker is there to do that. */
async function repairDeliveries(context: Context, signal: AbortSignal): Promise<Reconciliation['messages']> {
  const { store, worker, clock } = context;
  const { Outbox, sweepOutbox } = await import('../features/delivery/outbox.ts');
  const held = await store.read(beingSent);
  for (const message of held) if (!(await worker.isAlive(message.workerId ?? ''))) await noteJobOf(context, message);
  await sweepOutbox(context);
  const messages = { tried: 0, accepted: 0 };
  if ((await store.read((db) => worker.peers(db))).some(({ role }) => role === 'worker')) return messages;

  const due = await store.read(async (db) => {
    // A message that has just been freed would otherwise be put off by its backoff.
    const freed = await Promise.all(held.map(({ id }) => findDelivery(db, id)));
    const rows = [...freed, ...(await allDue(db, clock.now()))];
    return new Map(rows.flatMap((row) => (row?.state === 'pending' ? [[row.id, row]] : [])));
  });
  if (due.size === 0) return messages;
  await checkVault(context);
  const outbox = new Outbox(context, signal);
  await worker.withHeartbeat(() =>
    pMap(
      due.values(),
      async (message) => {
        if (signal.aborted) return;
        await noteJobOf(context, message);
        await outbox.start(message);
        const sent = await store.read((db) => findDelivery(db, message.id));
        messages.tried++;
        if (sent?.state === 'accepted') messages.accepted++;
      },
      { concurrency: SENDS_AT_ONCE },
    ),
  );
  signal.throwIfAborted();
  return messages;
}

async function noteJobOf({ store, worker }: Context, { jobId }: { jobId: string }): Promise<void> {
  worker.repairs.note(await store.read((db) => getJob(db, jobId)));
}

async function allDue(db: Db, now: number) {
  const lanes = await dueLanes(db, now);
  return (await Promise.all(lanes.map(({ lane }) => dueIn(db, lane, now, MOST_SENDS_A_LANE)))).flat();
}

async function describe(db: Db, jobId: string, found: State): Promise<Repaired> {
  const job = await getJob(db, jobId);
  const isUnpurged = (await listAttempts(db, jobId)).some(
    ({ endedAt, purgedAt }) => endedAt !== null && purgedAt === null,
  );
  const { tenant, state } = job;
  return { jobId, tenant, found, state, signaturePresent: isSigned(job), needs: isUnpurged ? 'purge' : needOf(job) };
}

function needOf({ state, request }: Job): Repaired['needs'] {
  if (state === 'accepted') return request === null ? 'command' : 'worker';
  if (state === 'parked') return 'operator';
  return state === 'purged' ? 'delivery' : null;
}
