import type { AttemptRow } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

export async function updateAttempt({ db }: Transaction, id: string, patch: Partial<AttemptRow>): Promise<void> {
  await update(db, 'attempts', patch, { id });
}

export function getAttempt(db: Db, id: string): Promise<AttemptRow> {
  return db.selectFrom('attempts').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
}

export function listAttempts(db: Db, jobId: string): Promise<AttemptRow[]> {
  return db.selectFrom('attempts').selectAll().where('jobId', '=', jobId).orderBy('id').execute();
}

/** Every attempt whose plaintext may exist, with its worker's process. */
export function unpurgedAttempts(db: Db) {
  return db
    .selectFrom('attempts')
    .innerJoin('workers', 'workers.id', 'attempts.workerId')
    .select(['attempts.id', 'leaseUntil', 'endedAt', 'purgeError', 'directory', 'draft'])
    .select(['attempts.hostId', 'pid', 'processSpace'])
    .where('purgedAt', 'is', null)
    .execute();
}

/** The `purgeError` of an attempt whose temporary paths are on a host that no longer answers. */
export const HOST_LOST = 'host_lost';

export function strandedAttempts(db: Db): Promise<AttemptRow[]> {
  return db
    .selectFrom('attempts')
    .selectAll()
    .where('purgedAt', 'is', null)
    .where('purgeError', 'is not', null)
    .orderBy('startedAt')
    .execute();
}

/** Extends the leases that still stand, and gives their attempts' ids. The others have been fenced out. */
export async function renewLeases({ db }: Transaction, ids: string[], leaseUntil: number): Promise<string[]> {
  if (ids.length === 0) return [];
  const renewing = db
    .updateTable('attempts')
    .set({ leaseUntil })
    .where('id', 'in', ids)
    .where('endedAt', 'is', null)
    .returning('id')
    .execute();
  const checking = db
    .selectFrom('attempts')
    .innerJoin('jobs', 'jobs.id', 'attempts.jobId')
    .select('attempts.id')
    .where('attempts.id', 'in', ids)
    .whereRef('jobs.epoch', '!=', 'attempts.epoch')
    .execute();
  const [renewed, overtaken] = await Promise.all([renewing, checking]);
  return renewed.map(({ id }) => id).filter((id) => !overtaken.some((other) => other.id === id));
}

export async function reservedDiskBytes(db: Db, hostId: string): Promise<number> {
  const { bytes } = await db
    .selectFrom('attempts')
    .select((select) => select.fn.sum('diskBytes').as('bytes'))
    .where('hostId', '=', hostId)
    .where('purgedAt', 'is', null)
    .executeTakeFirstOrThrow();
  return Number(bytes);
}
