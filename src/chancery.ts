import type { SealInput } from './inputs/documents.ts';
import type { PacketSource } from './inputs/packets.ts';
import { localCaller } from './jobs/caller.ts';
import { checkLimits } from './jobs/limits.ts';
import type { JobResult, RunOptions } from './jobs/local/options.ts';
import { type OpenOptions, openContext } from './jobs/open.ts';
import { makePackets } from './jobs/packet/local.ts';
import { seal } from './jobs/seal/local.ts';
import type { SealOptions } from './jobs/seal/options.ts';
import { UsageError } from './lifecycle/errors.ts';
import { type Alerts, alertOperations } from './ops/alerts.ts';
import { type Audit, auditOperations } from './ops/audit.ts';
import type { Restored, RestoreOptions } from './ops/backup/restore.ts';
import { type Backups, backupOperations } from './ops/backups.ts';
import type { Canary, CanaryOptions } from './ops/canary.ts';
import type { Capacity, CapacityOptions } from './ops/capacity.ts';
import type { Drill } from './ops/drill.ts';
import { type Jobs, jobOperations } from './ops/jobs.ts';
import { type Keys, keyOperations } from './ops/keys.ts';
import type { Moved, MoveOptions } from './ops/move.ts';
import { type Guard, override } from './ops/override.ts';
import { type Quarantine, quarantineOperations } from './ops/quarantine.ts';
import { type Reconciliation, reconcileAll } from './ops/reconcile.ts';
import { type Retention, retentionOperations } from './ops/retention.ts';
import { type Templates, templateOperations } from './ops/templates.ts';
import { type Tokens, tokenOperations } from './ops/tokens.ts';
import { type Webhooks, webhookOperations } from './ops/webhooks.ts';
import { listWorkers, type WorkerStatus } from './ops/workers.ts';
import { checked, type Only } from './options.ts';

/** An open data directory. */
export interface Chancery {
  /** Seals PDFs, folders and CSV lists. A document that fails is a result, not an exception. */
  seal<Options extends SealOptions>(
    inputs: SealInput | readonly SealInput[],
    options?: Only<Options, SealOptions>,
  ): Promise<JobResult[]>;
  /** Assembles, brands and signs packets. A packet that is rejected is a result; a mistake in its JSON is an exception. */
  packet<Options extends RunOptions>(
    packets: PacketSource | readonly PacketSource[],
    options?: Only<Options, RunOptions>,
  ): Promise<JobResult[]>;
  readonly templates: Templates;
  readonly jobs: Jobs;
  readonly audit: Audit;
  readonly retention: Retention;
  readonly alerts: Alerts;
  readonly backups: Backups;
  readonly quarantine: Quarantine;
  readonly keys: Keys;
  readonly tokens: Tokens;
  readonly webhooks: Webhooks;
  /** Lifts a guard, and records who did. Gives false if it did not stand. */
  override(guard: Guard, reason: string): Promise<boolean>;
  /** Repairs what a crash or a rollback left, and signs nothing. It also reports what was repaired since `open`. */
  reconcile(options?: { signal?: AbortSignal }): Promise<Reconciliation>;
  /** Works out how many documents this host can have under way at once. It makes no job. */
  capacity<Options extends CapacityOptions>(
    sample: SealInput | readonly SealInput[],
    options?: Only<Options, CapacityOptions>,
  ): Promise<Capacity>;
  /** Compares two decryptors on a sample. It makes no job. */
  canary<Options extends CanaryOptions>(
    sample: SealInput | readonly SealInput[],
    options?: Only<Options, CanaryOptions>,
  ): Promise<Canary>;
  /** Rehearses failures with synthetic documents. Once it has passed, limits may be raised. */
  drill(options?: { signal?: AbortSignal }): Promise<Drill>;
  /** The processes that work on this installation. */
  workers(): Promise<WorkerStatus[]>;
  /** Stops what is running, waits for its purges, and closes the store. */
  close(): Promise<void>;
}

/** Opens a data directory, making it on first use, and repairs whatever a crash left in it. */
export async function open<Options extends OpenOptions>(options?: Only<Options, OpenOptions>): Promise<Chancery> {
  const context = await openContext(checked('open', options));
  const caller = localCaller(context);
  const running = new Map<AbortController, Promise<unknown>>();
  let closing: Promise<void> | undefined;

  /** Runs `work` under a signal that `close` aborts too. */
  function track<T>(given: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (closing) return Promise.reject(new UsageError('This Chancery has been closed.'));
    const controller = new AbortController();
    const forward = () => controller.abort(given?.reason);
    if (given?.aborted) forward();
    given?.addEventListener('abort', forward);
    const result = work(controller.signal).finally(() => {
      given?.removeEventListener('abort', forward);
      running.delete(controller);
    });
    running.set(controller, result);
    return result;
  }

  /** The same for what makes jobs, which raised limits may forbid. */
  const trackBatch: typeof track = (given, work) =>
    track(given, async (signal) => {
      await checkLimits(context);
      return work(signal);
    });

  async function close(): Promise<void> {
    for (const controller of running.keys()) controller.abort();
    await Promise.allSettled(running.values());
    await context.close();
  }

  return {
    seal: (inputs, sealing: SealOptions = {}) =>
      trackBatch(sealing.signal, (signal) => seal(context, [inputs].flat(), { ...checked('seal', sealing), signal })),
    packet: (packets, making: RunOptions = {}) =>
      trackBatch(making.signal, (signal) =>
        makePackets(context, [packets].flat(), { ...checked('packet', making), signal }),
      ),
    templates: templateOperations(context),
    jobs: jobOperations(context),
    audit: auditOperations(context),
    retention: retentionOperations(context),
    alerts: alertOperations(context),
    backups: backupOperations(context),
    override: (guard, reason) => override(context, caller, guard, reason),
    quarantine: quarantineOperations(context),
    tokens: tokenOperations(context),
    webhooks: webhookOperations(context),
    keys: keyOperations(context),
    reconcile: ({ signal } = {}) => track(signal, (signal) => reconcileAll(context, caller, signal)),
    capacity: (sample, wanted: CapacityOptions = {}) =>
      track(wanted.signal, async (signal) =>
        (await import('./ops/capacity.ts')).capacity(context, caller, [sample].flat(), {
          ...checked('capacity', wanted),
          signal,
        }),
      ),
    canary: (sample, wanted: CanaryOptions = {}) =>
      track(wanted.signal, async (signal) =>
        (await import('./ops/canary.ts')).canary(context, caller, [sample].flat(), {
          ...checked('canary', wanted),
          signal,
        }),
      ),
    drill: ({ signal } = {}) =>
      track(signal, async (signal) => (await import('./ops/drill.ts')).drill(context, caller, signal)),
    workers: () => listWorkers(context),
    close() {
      closing ??= close();
      return closing;
    },
  };
}

/** Moves an embedded installation to PostgreSQL and S3. It is safe to repeat. */
export async function migrate<Options extends MoveOptions>(options: Only<Options, MoveOptions>): Promise<Moved> {
  return (await import('./ops/move.ts')).moveInstallation(checked('migrate', options));
}

/** Restores a backup into an empty installation, or mends the vault of the one that it was made of. It is safe to repeat. */
export async function restore<Options extends RestoreOptions>(
  file: string,
  options?: Only<Options, RestoreOptions>,
): Promise<Restored> {
  return (await import('./ops/backup/restore.ts')).restoreBackup(file, checked('restore', options));
}
