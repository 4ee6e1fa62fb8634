import type { OpenOptions } from '../adapters/open.ts';
import { type Abortable, withController } from '../core/abort.ts';
import type { Batch } from '../core/api/resources.ts';
import { UsageError } from '../core/errors.ts';
import { isMailboxUrl } from '../core/mailbox-url.ts';
import type { Only } from '../core/options.ts';
import { type Disposing, disposing } from '../core/options.ts';
import { localCaller } from '../engine/caller.ts';
import { checkLimits } from '../engine/limits.ts';
import { type Tokens, tokenOperations } from '../features/access/tokens.ts';
import type { ArchiveSummary } from '../features/audit/archive/write.ts';
import { type Audit, auditOperations } from '../features/audit/operations.ts';
import { type Backups, backupOperations } from '../features/backup/operations.ts';
import type { Restored, RestoreOptions } from '../features/backup/restore.ts';
import { listBatches } from '../features/batches/progress.ts';
import { type Webhooks, webhookOperations } from '../features/delivery/endpoint-operations.ts';
import { type Links, linkOperations } from '../features/delivery/link-operations.ts';
import { type Deliveries, deliveryOperations } from '../features/delivery/operations.ts';
import { type Alerts, alertOperations } from '../features/monitoring/operations.ts';
import { type Retention, retentionOperations } from '../features/retention/operations.ts';
import { type Templates, templateOperations } from '../features/templates/operations.ts';
import type { DryRunOptions, DryRunResult } from '../intake/dry-run.ts';
import type { SealInput } from '../intake/files/documents.ts';
import type { PacketSource } from '../intake/files/packets.ts';
import { makePackets, type PacketOptions } from '../intake/packet.ts';
import type { JobResult } from '../intake/run/options.ts';
import { seal } from '../intake/seal.ts';
import type { SealOptions, WatchOptions } from '../intake/seal-options.ts';
import type { Canary, CanaryOptions } from './canary.ts';
import type { Capacity, CapacityOptions } from './capacity/capacity.ts';
import type { Drill } from './drill/drill.ts';
import { type Jobs, jobOperations } from './jobs.ts';
import { type Keys, keyOperations } from './keys.ts';
import type { Moved, MoveOptions } from './move.ts';
import { openContext } from './open.ts';
import { type Call, checked } from './options.ts';
import { type Guard, override } from './override.ts';
import { type Quarantine, quarantineOperations } from './quarantine.ts';
import { type Reconciliation, reconcileAll } from './reconcile.ts';
import type { Target } from './save.ts';
import { listWorkers, type WorkerStatus } from './workers.ts';

/** An open data directory. */
export interface Chancery {
  /** Seals PDFs, folders and CSV lists. A document that fails is a result, not an exception. */
  seal<Options extends SealOptions>(
    inputs: SealInput | readonly SealInput[],
    options?: Only<Options, SealOptions>,
  ): Promise<JobResult[]>;
  /** Seals files and mails as they arrive, and gives each result to `onResult`. It resolves once `signal` has aborted. */
  watch<Options extends WatchOptions>(
    inputs: SealInput | readonly SealInput[],
    options?: Only<Options, WatchOptions>,
  ): Promise<void>;
  /** Assembles, brands and signs packets. A packet that is rejected is a result; a mistake in its JSON is an exception. */
  packet<Options extends DryRunOptions>(
    packets: PacketSource | readonly PacketSource[],
    options: Only<Options, DryRunOptions>,
  ): Promise<DryRunResult[]>;
  packet<Options extends PacketOptions>(
    packets: PacketSource | readonly PacketSource[],
    options?: Only<Options, PacketOptions>,
  ): Promise<JobResult[]>;
  readonly templates: Templates;
  readonly jobs: Jobs;
  readonly batches: {
    /** Each run and each batch of uploads, newest first. */
    list(): AsyncIterable<Batch>;
    /** Writes one zip of a batch's signed PDFs, their evidence and a report, under the original paths. */
    archive(id: string, to: Target, options?: Abortable): Promise<ArchiveSummary>;
  };
  readonly deliveries: Deliveries;
  readonly links: Links;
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
  reconcile(options?: Abortable): Promise<Reconciliation>;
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
  drill(options?: Abortable): Promise<Drill>;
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
  const running = new Map<Promise<unknown>, AbortController>();
  const jobs = jobOperations(context);
  let closing: Promise<void> | undefined;

  /** Checks the options of `call`, and runs `work` with a signal among them that `close` aborts too. */
  function track<Given extends Abortable, T>(
    call: Call,
    given: Given | undefined,
    work: (options: Given & { signal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    if (closing) return Promise.reject(new UsageError('This Chancery has been closed.'));
    return withController(given?.signal, (controller) => {
      const result = work({ ...checked(call, given), signal: controller.signal });
      running.set(result, controller);
      return result.finally(() => running.delete(result));
    });
  }
  const packet = (packets: PacketSource | readonly PacketSource[], given?: PacketOptions | DryRunOptions) =>
    track<PacketOptions | DryRunOptions, JobResult[] | DryRunResult[]>('packet', given, async (options) => {
      await checkLimits(context);
      if (!options.dryRun) return makePackets(context, [packets].flat(), options);
      return (await import('../intake/dry-run.ts')).checkPackets(context, [packets].flat(), options);
    });
  async function close(): Promise<void> {
    for (const controller of running.values()) controller.abort();
    await Promise.allSettled(running.keys());
    await context.close();
  }

  return disposing<Chancery>({
    seal: (inputs, given?: SealOptions) =>
      track('seal', given, async (options) => {
        await checkLimits(context);
        const all = [inputs].flat();
        if (!all.some(isMailboxUrl)) return seal(context, all, options);
        return (await import('../intake/watch/mails.ts')).sealWithMailboxes(context, all, options);
      }),
    watch: (inputs, given?: WatchOptions) =>
      track('watch', given, async (options) => {
        await checkLimits(context);
        return (await import('../intake/watch/watch.ts')).watch(context, [inputs].flat(), options);
      }),
    packet: packet as Chancery['packet'],
    templates: templateOperations(context),
    jobs: {
      ...jobs,
      original: (ref, to, given) => track('jobs.original', given, (options) => jobs.original(ref, to, options)),
      result: (ref, to, given) => track('jobs.result', given, (options) => jobs.result(ref, to, options)),
      bundle: (ref, to, given) => track('jobs.bundle', given, (options) => jobs.bundle(ref, to, options)),
    },
    batches: {
      list: () => listBatches(context, caller.tenant),
      archive: (id, to, given) =>
        track('batches.archive', given, async (options) =>
          (await import('./save.ts')).saveArchive(context, caller, id, to, options),
        ),
    },
    deliveries: deliveryOperations(context, caller, true),
    links: linkOperations(context),
    audit: auditOperations(context),
    retention: retentionOperations(context),
    alerts: alertOperations(context),
    backups: backupOperations(context),
    override: (guard, reason) => override(context, caller, guard, reason),
    quarantine: quarantineOperations(context),
    tokens: tokenOperations(context),
    webhooks: webhookOperations(context),
    keys: keyOperations(context),
    reconcile: (given) => track('reconcile', given, ({ signal }) => reconcileAll(context, caller, signal)),
    capacity: (sample, given?: CapacityOptions) =>
      track('capacity', given, async (options) =>
        (await import('./capacity/capacity.ts')).capacity(context, caller, [sample].flat(), options),
      ),
    canary: (sample, given?: CanaryOptions) =>
      track('canary', given, async (options) =>
        (await import('./canary.ts')).canary(context, caller, [sample].flat(), options),
      ),
    drill: (given) =>
      track('drill', given, async ({ signal }) => (await import('./drill/drill.ts')).drill(context, caller, signal)),
    workers: () => listWorkers(context),
    close: () => (closing ??= close()),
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
