import { sql } from 'kysely';
import type { Db } from './database.ts';
import type { Job, WorkerRow } from './schema.ts';

/** A job that a worker has been handed. Its claim still decides whether the worker gets it. */
export interface QueuedJob {
  job: Job;
  /** Called when the worker has done with it. A job that is still as it was will be handed out again. */
  done(wasClaimed?: boolean): Promise<void>;
}

interface Capacity extends Pick<WorkerRow, 'schemaVersion' | 'memoryBudget' | 'diskBudget'> {
  /** The kinds that `diskBudget` applies to. */
  diskKinds: Job['kind'][];
}

export interface WorkerCapacity extends Capacity {
  count: number;
  now: number;
}

export interface Queue {
  /** Called in the transaction that moved the jobs. */
  enqueue(db: Db, moved: Job[]): Promise<void>;
  /** Uploaded jobs that are due and that fit. Tenants take turns, and each one's nearest deadline comes first. */
  take(capacity: WorkerCapacity): Promise<QueuedJob[]>;
  /** Runs `task`, unless another process is running it, or has done so within `interval`. */
  alone(name: string, interval: number, task: () => Promise<unknown>): Promise<void>;
}

/** A seal's result is about as large as its input; it grows only where binary strings are written in hexadecimal. */
export const diskNeedOf = (inputSize: number): number => Math.ceil(1.25 * inputSize) + 64 * 1024;

export function fits(job: Job, { schemaVersion, memoryBudget, diskBudget, diskKinds }: Capacity): boolean {
  const fitsDisk = diskBudget === null || !diskKinds.includes(job.kind) || diskNeedOf(job.inputSize) <= diskBudget;
  return job.schemaVersion <= schemaVersion && job.memoryBytes <= memoryBudget && fitsDisk;
}

/** The opposite of `fits`, for a query. */
export function exceeding({ memoryBudget, diskBudget, diskKinds }: Capacity) {
  const memory = sql<boolean>`"memoryBytes" > ${memoryBudget}`;
  if (diskBudget === null) return memory;
  return sql<boolean>`(${memory} or ("kind" in (${sql.join(diskKinds)}) and "inputSize" > ${Math.floor((diskBudget - diskNeedOf(0)) / 1.25)}))`;
}

/** The condition is spelt as its indexes spell it. */
export const waitingJobs = (db: Db) =>
  db.selectFrom('jobs').where(sql<boolean>`"state" = 'accepted' and "request" is not null`);

export const isWaiting = ({ state, request }: Job): boolean => state === 'accepted' && request !== null;

export const rotated = <T>(items: T[], by: number): T[] =>
  items.map((_, index) => items[(index + by) % items.length] as T);
