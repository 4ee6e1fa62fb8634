import { setMaxListeners } from 'node:events';
import type { QueuedJob } from '../adapters/database/queue.ts';
import { JOB_SCHEMA_VERSION } from '../adapters/database/scope.ts';
import { sleep } from '../core/clock.ts';
import { UsageError } from '../core/errors.ts';
import { repeat } from '../core/loop.ts';
import { attemptUploaded } from '../engine/attempt-job.ts';
import type { Context } from '../engine/context.ts';
import { diskKindsOf, rejectOversized } from '../engine/oversized.ts';
import { HEARTBEATS_PER_LEASE, startPeriodicTasks } from '../engine/periodic.ts';
import { SIGNING_OFF } from '../engine/worker.ts';
import { indexOldJobs } from '../features/delivery/indexing.ts';
import { queueReminders } from '../features/delivery/mend.ts';
import { Outbox, sweepOutbox } from '../features/delivery/outbox.ts';
import type { MailPause } from '../features/delivery/pause.ts';
import { startReadingBounces } from '../features/mailbox/bounces.ts';
import { startMonitoring } from '../features/monitoring/periodic.ts';
import { startRetention } from '../features/retention/periodic.ts';

interface WorkOptions {
  ownUrl?: string | undefined;
  /** Ends the taking of work. What is under way gets `drainTime` to finish. */
  stop: Promise<void>;
  onError(during: string, error: unknown): void;
  onMailPause?(pause: MailPause | undefined): void;
}

/** How soon work from another process, or a retry, is noticed. */
const POLL = 200;
/** How many jobs may wait for their end to be recorded, before no more are begun. */
const MOST_ENDING = 256;

/** Works on uploaded jobs and sends their messages, until it is stopped and has drained. */
export async function work(context: Context, { ownUrl, stop, onError, onMailPause }: WorkOptions): Promise<void> {
  const { store, clock, settings, worker } = context;
  const capacity = {
    schemaVersion: JOB_SCHEMA_VERSION,
    memoryBudget: settings.memoryBudget,
    diskBudget: worker.registration.diskBudget,
    diskKinds: diskKindsOf(context),
  };
  const interrupter = new AbortController();
  const { signal } = interrupter;
  setMaxListeners(0, signal);
  const running = new Set<Promise<void>>();
  /** Those that have a place among `workerConcurrency`. A job gives it up while its end is recorded. */
  const working = new Set<QueuedJob>();
  const outbox = new Outbox(context, signal, ownUrl);

  async function run(queued: QueuedJob): Promise<void> {
    const { job, done } = queued;
    const makeRoom = () => void (working.delete(queued) && jobs.wake());
    working.add(queued);
    let wasClaimed = false;
    try {
      wasClaimed = (await attemptUploaded(context, job, signal, makeRoom)).job.epoch !== job.epoch;
    } catch (error) {
      if (!signal.aborted) onError('attempt', error);
      // The job is as it was, and would be handed straight back.
      await sleep(clock, settings.lease / HEARTBEATS_PER_LEASE, signal);
    }
    await done(wasClaimed).catch((error) => onError('queue', error));
    makeRoom();
  }
  async function takeJobs(): Promise<void> {
    const count = Math.min(settings.workerConcurrency - working.size, MOST_ENDING - (running.size - working.size));
    if (count <= 0 || worker.quarantined) return;
    if (worker.isSigningOff) return onError('signing is off', new UsageError(SIGNING_OFF));
    if (context.keyring.fault) return onError('master key', context.keyring.fault);
    for (const queued of await store.queue.take({ ...capacity, count, now: clock.now() })) {
      const attempt = run(queued).finally(() => running.delete(attempt));
      running.add(attempt);
    }
  }
  const afterSend = (error?: unknown): void => (error ? onError('delivery', error) : messages.wake());

  function poll(during: string, step: () => Promise<void>) {
    const loop = repeat(clock, POLL, step, { background: false, onError: (error) => onError(during, error) });
    loop.wake();
    return loop;
  }
  const jobs = poll('queue', takeJobs);
  const messages = poll('outbox', () => outbox.pump(afterSend, onMailPause));
  const stopSweeping = startPeriodicTasks(context, {
    shared: { outbox: sweepOutbox, reminders: queueReminders, index: indexOldJobs, oversized: rejectOversized },
  });
  const stopRetention = startRetention(context);
  const stopMonitoring = startMonitoring(context);
  const stopBounces = startReadingBounces(context);
  const unwatch = store.watch(({ moved }) => {
    if (moved.some(({ state }) => state === 'accepted')) jobs.wake();
    if (moved.some(({ state }) => ['purged', 'delivered', 'rejected'].includes(state))) messages.wake();
  });

  await stop;
  unwatch();
  await Promise.all([jobs.stop(), messages.stop(), stopSweeping(), stopRetention(), stopMonitoring(), stopBounces()]);
  const cancel = clock.after(settings.drainTime, () => interrupter.abort());
  await Promise.all([...running, outbox.idle()]);
  cancel();
}
