import type { Job } from '../adapters/database/schema.ts';
import { update } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import { sleep } from '../core/clock.ts';
import { type Failure, JobError } from '../core/errors.ts';
import { Refusal } from '../core/refusal.ts';
import type { Context } from './context.ts';
import { reservedDiskBytes } from './queries/attempts.ts';
import { countBacklog, findJob } from './queries/jobs.ts';
import { diskWantedBefore } from './queries/workers.ts';

export interface Need {
  memoryBytes: number;
  diskBytes: number;
}

const DISK_POLL = 100;
const inBytes = (bytes: number) => `${Math.floor(bytes).toLocaleString('en')} bytes`;

/** Why a job would not fit even if it ran alone. */
export function exceedsBudget(context: Context, { memoryBytes, diskBytes }: Need): Failure | undefined {
  const { memoryBudget, diskBudget = Number.POSITIVE_INFINITY } = context.settings;
  const excess = (need: number, of: string, room: number, remedy: string) => ({
    errorClass: 'limit_exceeded' as const,
    reason: `The document needs ${inBytes(need)} of ${of}, and the budget is ${inBytes(room)}. ${remedy}.`,
  });
  if (memoryBytes > memoryBudget) return excess(memoryBytes, 'memory', memoryBudget, 'Raise memoryBudget');
  if (diskBytes === 0) return undefined;
  if (diskBytes > diskBudget) return excess(diskBytes, 'disk space', diskBudget, 'Raise diskBudget');
  const usable = diskCeiling(context);
  return diskBytes > usable ? excess(diskBytes, 'disk space', usable, 'Put workRoot on a larger volume') : undefined;
}

interface DiskClaim {
  job: Job;
  diskBytes: number;
  signal: AbortSignal;
  journal?: 'later' | undefined;
  onWait?(): void;
}

/**
 * Waits in line until `diskBytes` fit, then runs `claim` in the transaction that found the room. It gives up,
 * with nothing, when the job has moved on. Other processes leave room for what has waited longer than they have.
 */
export async function claimWithDisk<T>(
  context: Context,
  { job, diskBytes, signal, journal, onWait }: DiskClaim,
  claim: (tx: Transaction) => Promise<T | undefined>,
): Promise<T | undefined> {
  const { store, clock, worker } = context;
  const leaveLine = await context.diskLine.acquire(1, signal);
  const since = clock.now();
  const wantDisk = ({ db }: Transaction, wantedDiskBytes: number, wantedSince: number | null) =>
    update(db, 'workers', { wantedDiskBytes, wantedSince }, { id: worker.id });
  const disk = `disk ${worker.hostId}`;
  let waiting = false;
  try {
    while (!worker.quarantined) {
      signal.throwIfAborted();
      const room = await store.write(
        async (tx) => {
          const promised =
            (await reservedDiskBytes(tx.db, worker.hostId)) +
            (await diskWantedBefore(tx.db, worker, since, clock.now()));
          if (promised + diskBytes <= diskRoom(context)) return { claimed: await claim(tx) };
          if (!waiting) await wantDisk(tx, diskBytes, since);
          if (promised === 0) onWait?.();
          return (await findJob(tx.db, job.id))?.epoch === job.epoch ? undefined : { claimed: undefined };
        },
        { locks: [job, disk], journal },
      );
      waiting ||= !room;
      if (room) return room.claimed;
      if (clock.now() - since > context.settings.deadline) {
        throw new JobError('deadline_exceeded', 'No disk space became free by the deadline. Free some.');
      }
      await sleep(clock, DISK_POLL, signal);
    }
    return undefined;
  } finally {
    const withdrawn = waiting && store.write((tx) => wantDisk(tx, 0, null), { locks: [disk], journal: 'never' });
    leaveLine();
    await withdrawn;
  }
}

/** For work that has no job, and so can reserve nothing: waits until `diskBytes` fit beside what jobs have reserved. */
export async function waitForDisk(context: Context, diskBytes: number, signal: AbortSignal): Promise<void> {
  const { store, clock, worker } = context;
  const tooLarge = exceedsBudget(context, { memoryBytes: 0, diskBytes });
  if (tooLarge) throw new JobError(tooLarge.errorClass, tooLarge.reason);
  for (;;) {
    if (worker.quarantined)
      throw new JobError('cleanup_failed', 'This machine has plaintext that would not go. See "chancery quarantine".');
    const reserved = await store.read((db) => reservedDiskBytes(db, worker.hostId));
    if (reserved + diskBytes <= diskRoom(context)) return;
    if (reserved === 0) throw new JobError('unavailable', 'The volume of workRoot is too full. Free some space.');
    await sleep(clock, DISK_POLL, signal);
  }
}

/** Reserved bytes that are already written count twice here, which errs on the side of waiting. */
export function diskRoom({ root, settings }: Context): number {
  const { capacity, available } = root.volume();
  return Math.min(
    settings.diskBudget ?? Number.POSITIVE_INFINITY,
    available - (capacity * settings.diskFreePercent) / 100,
  );
}

/** The most disk space that one job could ever be given. */
export function diskCeiling({ root, settings }: Context): number {
  const usable = root.volume().capacity * (1 - settings.diskFreePercent / 100);
  return Math.floor(Math.min(settings.diskBudget ?? usable, usable));
}

/** Refuses more work while a tenant has `maxBacklog` unfinished jobs. */
export async function checkBacklog({ store, settings }: Context, tenant: string, more = 1): Promise<void> {
  if (more > settings.maxBacklog)
    throw new Refusal(`A batch cannot be larger than maxBacklog, ${settings.maxBacklog}.`, 'too_large');
  if ((await store.read((db) => countBacklog(db, tenant))) + more <= settings.maxBacklog) return;
  throw new Refusal(
    `This tenant may have ${settings.maxBacklog} unfinished jobs. Try again when some are done.`,
    'busy',
  );
}
