import { setMaxListeners } from 'node:events';
import pMap from 'p-map';
import type { Transaction } from '../../adapters/database/store.ts';
import { heldSecrets } from '../../adapters/secrets/sources.ts';
import { unlessAborted } from '../../core/abort.ts';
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
import { type BatchPlan, type Item, prepareFolders, type Run, retryOutages, startRun, type Task } from './run.ts';
import { type Progress, resubmit, step } from './step.ts';

/** A longer batch is accepted in parts, so that its jobs need not all be in memory, and its files are still cached when they are read again. */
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
  const stopper = new AbortController();
  const stop = () => stopper.abort(options.signal?.reason);
  setMaxListeners(0, stopper.signal);
  options.signal?.throwIfAborted();
  options.signal?.addEventListener('abort', stop);
  try {
    const run = startRun(context, options, stopper.signal);
    const batchPlan = await plan(run);
    if (batchPlan.usesVault) await retryOutages(run, () => checkVault(context));
    prepareFolders(run);
    options.onStart?.(batchPlan.tasks.length, run.batchId);
    return await context.worker.withHeartbeat(() => new Batch(run, batchPlan, stopper).complete());
  } finally {
    options.signal?.removeEventListener('abort', stop);
  }
}

class Batch {
  readonly #run: Run;
  readonly #batchPlan: BatchPlan;
  readonly #stopper: AbortController;
  readonly #results = new Map<Task, JobResult>();
  /** What no password opened, held back until the user has been asked. */
  #locked: Item[] = [];

  constructor(run: Run, batchPlan: BatchPlan, stopper: AbortController) {
    this.#run = run;
    this.#batchPlan = batchPlan;
    this.#stopper = stopper;
  }

  async complete(): Promise<JobResult[]> {
    const { clock, meter, settings, store } = this.#run.context;
    const start = clock.now();
    const { tasks } = this.#batchPlan;
    // The run times itself, since no worker may be there to do that.
    const batch = { id: this.#run.batchId, size: tasks.length, createdAt: start, timed: 1 } as const;
    const create = (tx: Transaction) => createBatch(tx, settings.tenant, batch);
    let waiting: Item[] = [];
    for (let first = 0; first < tasks.length; first += AT_ONCE) {
      const items = await accept(this.#run, tasks.slice(first, first + AT_ONCE), first);
      if (first + AT_ONCE >= tasks.length) await retryOutages(this.#run, () => store.write(create));
      waiting = waiting.concat(await this.#round(items, step));
    }
    await this.#drive(waiting);
    meter.add(observation(settings.tenant, 'batch_time', clock.now() - start));
    await this.#askForPasswords();
    await Promise.allSettled([collectGarbage(this.#run.context), signCheckpoints(this.#run.context)]);
    return tasks.flatMap((task) => this.#results.get(task) ?? []);
  }

  /** Works in rounds, so that a document that waits for a retry or for another process keeps no other waiting. */
  async #drive(items: Item[]): Promise<void> {
    const { context, signal } = this.#run;
    let waiting = items;
    while (waiting.length > 0) {
      const next = waiting.reduce((earliest, { wakeAt }) => Math.min(earliest, wakeAt), Number.POSITIVE_INFINITY);
      await sleep(context.clock, Math.max(next - context.clock.now(), 0), signal);
      waiting = await this.#round(waiting, async (run, item, batchPlan) =>
        item.wakeAt > context.clock.now() ? 'waiting' : step(run, item, batchPlan),
      );
    }
  }

  /** Gives the items that are still waiting. A fault stops the others, and is thrown once all have ended. */
  async #round(items: Item[], take: typeof step): Promise<Item[]> {
    const run = this.#run;
    const progress = await pMap(
      items,
      async (item): Promise<Progress> => {
        try {
          const progress = run.signal.aborted
            ? 'waiting'
            : await retryOutages(run, (isAgain) => {
                if (isAgain) item.wakeAt = run.context.clock.now();
                return take(run, item, this.#batchPlan);
              });
          if (progress === 'waiting') return progress;
          await this.#finish(item);
        } catch (error) {
          this.#stopper.abort(error);
        }
        return 'finished';
      },
      { concurrency: Math.min(run.context.settings.concurrency, this.#batchPlan.concurrency) },
    );
    run.signal.throwIfAborted();
    return items.filter((_, index) => progress[index] === 'waiting');
  }

  async #finish(item: Item): Promise<void> {
    const result = await retryOutages(this.#run, () => report(this.#run, item));
    item.signed = undefined;
    item.outputs = undefined;
    this.#results.set(item.task, result);
    if (result.errorClass === 'wrong_password' && this.#run.options.askPassword) this.#locked.push(item);
    else this.#run.options.onResult?.(result);
  }

  async #askForPasswords(): Promise<void> {
    const { options, signal } = this.#run;
    const next = () => this.#locked.sort((a, b) => a.position - b.position)[0];
    const secrets = this.#run.secrets;
    for (let item = next(); item; item = next()) {
      const { file } = item.task;
      const password = await unlessAborted(signal, () => options.askPassword?.(file));
      if (password) {
        this.#run.secrets = [heldSecrets([password]), ...secrets];
        await this.#drive(await this.#round(this.#locked.splice(0), resubmit));
      } else {
        const result = this.#results.get(item.task);
        this.#locked = this.#locked.slice(1);
        if (result) options.onResult?.(result);
      }
    }
  }
}
