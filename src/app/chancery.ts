import type { OpenOptions } from '../adapters/open.ts';
import { UsageError } from '../core/errors.ts';
import type { Only } from '../core/options.ts';
import { type Disposing, disposing } from '../core/options.ts';
import { localCaller } from '../engine/caller.ts';
import { checkLimits } from '../engine/limits.ts';
import { type Tokens, tokenOperations } from '../features/access/tokens.ts';
import { type Audit, auditOperations } from '../features/audit/operations.ts';
import { type Backups, backupOperations } from '../features/backup/operations.ts';
import type { Restored, RestoreOptions } from '../features/backup/restore.ts';
import { type Webhooks, webhookOperations } from '../features/delivery/endpoint-operations.ts';
import { type Alerts, alertOperations } from '../features/monitoring/operations.ts';
import { type Retention, retentionOperations } from '../features/retention/operations.ts';
import { type Templates, templateOperations } from '../features/templates/operations.ts';
import type { SealInput } from '../intake/files/documents.ts';
import type { PacketSource } from '../intake/files/packets.ts';
import { makePackets } from '../intake/packet.ts';
import type { JobResult, RunOptions } from '../intake/run/options.ts';
import { seal } from '../intake/seal.ts';
import type { SealOptions } from '../intake/seal-options.ts';
import type { Canary, CanaryOptions } from './canary.ts';
import type { Capacity, CapacityOptions } from './capacity/capacity.ts';
import type { Drill } from './drill/drill.ts';
import { type Jobs, jobOperations } from './jobs.ts';
import { type Keys, keyOperations } from './keys.ts';
import type { Moved, MoveOptions } from './move.ts';
import { openContext } from './open.ts';
import { checked } from './options.ts';
import { type Guard, override } from './override.ts';
import { type Quarantine, quarantineOperations } from './quarantine.ts';
import { type Reconciliation, reconcileAll } from './reconcile.ts';
import { listWorkers, type WorkerStatus } from './workers.ts';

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
  reconcile(options?: { signal?: AbortSignal | undefined }): Promise<Reconciliation>;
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
  drill(options?: { signal?: AbortSignal | undefined }): Promise<Drill>;
  /** The processes that work on this installation. */
  workers(): Promise<WorkerStatus[]>;
  /** Stops what is running, waits for its purges, and closes the store. */
  close(): Promise<void>;
}

/** Opens a data directory, making it on first use, and repairs whatever a crash left in it. */
export async function open<Options extends OpenOptions>(
  options?: Only<Options, OpenOptions>,
): Promise<Disposing<Chancery>> {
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

  return disposing<Chancery>({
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
        (await import('./capacity/capacity.ts')).capacity(context, caller, [sample].flat(), {
          ...checked('capacity', wanted),
          signal,
        }),
      ),
    canary: (sample, wanted: CanaryOptions = {}) =>
      track(wanted.signal, async (signal) =>
        (await import('./canary.ts')).canary(context, caller, [sample].flat(), {
          ...checked('canary', wanted),
          signal,
        }),
      ),
    drill: ({ signal } = {}) =>
      track(signal, async (signal) => (await import('./drill/drill.ts')).drill(context, caller, signal)),
    workers: () => listWorkers(context),
    close() {
      closing ??= close();
      return closing;
    },
  });
}

/** Moves an embedded installation to PostgreSQL and S3. It is safe to repeat. */
export async function migrate<Options extends MoveOptions>(options: Only<Options, MoveOptions>): Promise<Moved> {
  return (await import('./move.ts')).moveInstallation(checked('migrate', options));
}

/** Restores a backup into an empty installation, or mends the vault of the one that it was made of. It is safe to repeat. */
export async function restore<Options extends RestoreOptions>(
  file: string,
  options?: Only<Options, RestoreOptions>,
): Promise<Restored> {
  const { restoreBackup } = await import('../features/backup/restore.ts');
  const given = checked('restore', options);
  return restoreBackup(file, given, (config) => openContext(given, undefined, { config }));
}
