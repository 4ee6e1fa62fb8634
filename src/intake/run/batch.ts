import pMap from 'p-map';
import type { Transaction } from '../../adapters/database/store.ts';
import { heldSecrets } from '../../adapters/secrets/sources.ts';
import { unlessAborted, withController } from '../../core/abort.ts';
import { sleep } from '../../core/clock.ts';
import { createBatch } from '../../engine/batches.ts';
import { signCheckpoints } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { collectGarbage } from '../../engine/garbage.ts';
import { observation } from '../../engine/meter.ts';
import { checkVault } from '../../engine/vault-marker.ts';
import { accept } from './accept.ts';
import type { JobResult, RunOptions } from './options.ts';
import { report } from './report.ts';
import { type BatchPlan, type Item, prepareFolder, type Run, retryOutages, startRun } from './run.ts';
import { type Progress, resubmit, step } from './step.ts';

/** A longer part is accepted in slices, so that its jobs need not all be in memory, and its files are still cached when they are read again. */
const AT_ONCE = 4000;

/**
 * Takes each task of a batch to its outcome, and gives the results in order. `plan` refuses whatever is wrong
 * with the call, before any job is accepted.
 */
export async function runBatch(
  context: Context,
  options: RunOptions,
  plan: (run: Run) => Promise<BatchPlan>,
): Promise<JobResult[]> {
  options.signal?.throwIfAborted();
  return withController(options.signal, async (stopper) => {
    const run = await startRun(context, options, stopper.signal);
    const batchPlan = await plan(run);
    if (batchPlan.usesVault) await retryOutages(run, () => checkVault(context));
    prepareFolder(run.out, '--out', 0o700);
    prepareFolder(run.evidence, '--evidence', 0o777);
    options.onStart?.(sizeOf(batchPlan), run.batchId);
    return context.worker.withHeartbeat(() => complete(run, batchPlan, stopper));
  });
}

const sizeOf = ({ parts }: BatchPlan): number => parts.reduce((sum, { length }) => sum + length, 0);

async function complete(run: Run, plan: BatchPlan, stopper: AbortController): Promise<JobResult[]> {
  const { context, options, signal, secrets } = run;
  const { clock, meter, settings, store } = context;
  const size = sizeOf(plan);
  /** By position. */
  const results = new Array<JobResult>(size);
  /** What no password opened, held back until the user has been asked. */
  const locked: Item[] = [];

  const start = clock.now();
  // The run times itself, since no worker may be there to do that.
  const batch = { id: run.batchId, size, createdAt: start, timed: 1 } as const;
  const create = (tx: Transaction) => createBatch(tx, settings.tenant, batch);
  let waiting: Item[] = [];
  let accepted = 0;
  for (const part of plan.parts) {
    for (let first = 0; first < part.length; first += AT_ONCE) {
      const tasks = part.slice(first, first + AT_ONCE).map((make) => make());
      const items = await accept(run, tasks, accepted);
      accepted += items.length;
      if (accepted === size) await retryOutages(run, () => store.write(create));
      waiting = waiting.concat(await round(items, step));
    }
  }
  await drive(waiting);
  meter.add(observation(settings.tenant, 'batch_time', clock.now() - start));
  await askForPasswords();
  await Promise.allSettled([collectGarbage(context), signCheckpoints(context)]);
  return results;

  /** Works in rounds, so that a document that waits for a retry or for another process keeps no other waiting. */
  async function drive(items: Item[]): Promise<void> {
    for (let left = items; left.length > 0; ) {
      const next = left.reduce((earliest, { wakeAt }) => Math.min(earliest, wakeAt), Number.POSITIVE_INFINITY);
      await sleep(clock, Math.max(next - clock.now(), 0), signal);
      left = await round(left, async (_, item) => (item.wakeAt > clock.now() ? 'waiting' : step(run, item, plan)));
    }
  }

  /** Gives the items that are still waiting. A fault stops the others, and is thrown once all have ended. */
  async function round(items: Item[], take: typeof step): Promise<Item[]> {
    async function work(item: Item): Promise<Progress> {
      if (signal.aborted) return 'waiting';
      const progress = await retryOutages(run, (isAgain) => {
        if (isAgain) item.wakeAt = clock.now();
        return take(run, item, plan);
      });
      if (progress === 'finished') await finish(item);
      return progress;
    }
    const concurrency = Math.min(settings.concurrency, plan.concurrency);
    const progress = await pMap(items, (item) => work(item).catch((error) => stopper.abort(error)), { concurrency });
    signal.throwIfAborted();
    return items.filter((_, index) => progress[index] === 'waiting');
  }

  async function finish(item: Item): Promise<void> {
    const reported = await retryOutages(run, () => report(run, item));
    const result = item.task.describe?.(reported, item) ?? reported;
    item.signed = undefined;
    item.outputs = undefined;
    results[item.position] = result;
    if (result.errorClass === 'wrong_password' && options.askPassword) locked.push(item);
    else options.onResult?.(result);
  }

  async function askForPasswords(): Promise<void> {
    const next = () => locked.sort((a, b) => a.position - b.position)[0];
    for (let item = next(); item; item = next()) {
      const { task, position } = item;
      const password = await unlessAborted(signal, () => options.askPassword?.(task.file));
      if (password) {
        run.secrets = [heldSecrets([password]), ...secrets];
        await drive(await round(locked.splice(0), resubmit));
      } else {
        locked.shift();
        options.onResult?.(results[position] as JobResult);
      }
    }
  }
}
