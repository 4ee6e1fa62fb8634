import { hash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DRILL_TENANT } from '../../adapters/database/scope.ts';
import type { Input } from '../../adapters/threads/input.ts';
import { withController, withTimeout } from '../../core/abort.ts';
import { random } from '../../core/encryption.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { keyDigestsOf } from '../../engine/lookup.ts';
import { jobsWithKeys } from '../../engine/queries/jobs.ts';
import { Semaphore } from '../../engine/semaphore.ts';
import { SIGNING_OFF } from '../../engine/worker.ts';
import { erase } from '../../features/retention/erase.ts';
import type { JobResult } from '../../intake/run/options.ts';
import { seal } from '../../intake/seal.ts';
import type { SealOptions } from '../../intake/seal-options.ts';
import { endJob } from '../jobs.ts';

/** A synthetic document, encrypted, in a file. Its `id` is its business key, and is in its text. */
export interface Specimen {
  file: string;
  id: string;
  password: string;
  input: Input;
}

const TIME_LIMIT = 60_000;

export function ensure(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Error(otherwise);
}

/** The installation's own store, vault, keys and work root, under the drill's tenant and with budgets apart. */
export class Stage {
  readonly installation: Context;
  readonly context: Context;
  readonly caller: Caller;
  readonly signal: AbortSignal;
  readonly onDisk: boolean;
  /** Work that must have ended before the stage is cleared. */
  readonly pending: Promise<unknown>[] = [];
  readonly #folder: string;
  readonly #stopper: AbortController;
  readonly #keys: string[] = [];

  constructor(installation: Context, { actor }: Caller, folder: string, stopper: AbortController) {
    this.installation = installation;
    this.context = this.with({});
    this.caller = { tenant: DRILL_TENANT, actor };
    this.signal = stopper.signal;
    this.onDisk = installation.settings.allowDiskWorkspace;
    this.#folder = folder;
    this.#stopper = stopper;
  }

  /** Its few kilobytes wait for no disk space, since real jobs would then have to wait behind them. */
  with(changes: Partial<Settings>): Context {
    const own = { tenant: DRILL_TENANT, diskBudget: undefined, diskFreePercent: 0, retryDelay: 1, unknownRetries: 0 };
    const settings = { ...this.installation.settings, ...own, ...changes };
    return { ...this.installation, settings, memory: new Semaphore(settings.memoryBudget), diskLine: new Semaphore(1) };
  }

  async specimen(): Promise<Specimen> {
    const [id, password] = [random(16).toString('hex'), random(16).toString('hex')];
    const bytes = await this.context.pool.run('specimen', { mark: id, password }, { signal: this.signal });
    const file = join(this.#folder, `${id}.pdf`);
    await writeFile(file, bytes);
    this.#keys.push(...keyDigestsOf(this.context, DRILL_TENANT, [id]));
    return { file, id, password, input: { path: file, sha256: hash('sha256', bytes), size: bytes.length } };
  }

  /** A notice says that the run has to wait for something, which fails the check. */
  seal(specimens: Specimen[], options: SealOptions = {}, context = this.context): Promise<JobResult[]> {
    const onNotice = (notice: string) => this.#stopper.abort(new Error(`A synthetic job was held up: ${notice}`));
    const workspace = this.onDisk ? 'disk' : 'memory';
    return seal(context, specimens, { workspace, ...options, onNotice, signal: this.signal });
  }

  /** Leaves no job open, and no document in the vault. */
  async clear(): Promise<void> {
    const { context, caller } = this;
    this.#stopper.abort();
    await Promise.allSettled(this.pending);
    for (const job of this.#keys.length > 0 ? await context.store.read((db) => jobsWithKeys(db, this.#keys)) : []) {
      const isOpen = job.finishedAt === null;
      if (isOpen && job.resultSha256 !== null) continue;
      if (isOpen) await endJob(context, caller, job, { errorClass: 'cancelled', reason: 'The drill is over.' });
      if (job.artifactKey !== null) await erase(context, caller, [job], false);
    }
  }
}

export function ensureDelivered(result: JobResult | undefined): asserts result is JobResult & { jobId: string } {
  ensure(result?.errorClass === null, `A synthetic job failed (${result?.errorClass}): ${result?.reason}`);
}

/** Runs one check within a time limit, and clears up after it however it ends. */
export async function onStage<T>(
  context: Context,
  caller: Caller,
  signal: AbortSignal,
  check: (stage: Stage) => Promise<T>,
): Promise<T> {
  const { worker, clock, settings, root } = context;
  signal.throwIfAborted();
  ensure(!worker.isSigningOff, SIGNING_OFF);
  ensure(!worker.quarantined, 'This host admits no work after a failed purge. See "chancery quarantine list".');
  if (settings.allowDiskWorkspace) root.prepare();
  const folder = await mkdtemp(join(tmpdir(), 'chancery-drill-'));
  const reason = () => new Error(`It did not end within ${TIME_LIMIT / 1000} s.`);
  return withTimeout({ after: TIME_LIMIT, reason, signal, clock }, (limit) =>
    withController(limit, (stopper) => {
      const stage = new Stage(context, caller, folder, stopper);
      return check(stage).finally(() => stage.clear().finally(() => rm(folder, { recursive: true, force: true })));
    }),
  );
}
