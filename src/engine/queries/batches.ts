import { sql } from 'kysely';
import type { BatchRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';

/** Newest first. */
export function batchesBefore(db: Db, tenant: string, id: string | undefined, limit: number): Promise<BatchRow[]> {
  const query = db.selectFrom('batches').selectAll().where('tenant', '=', tenant);
  return (id ? query.where('id', '<', id) : query).orderBy('id', 'desc').limit(limit).execute();
}

const itemsOf = (db: Db, batchId: string) =>
  db.selectFrom('batchItems').innerJoin('jobs', 'jobs.id', 'batchItems.jobId').where('batchId', '=', batchId);

export function batchTally(db: Db, batchId: string) {
  return itemsOf(db, batchId)
    .select(({ fn }) => ['outcome', 'state', fn.countAll().as('count'), fn.max('finishedAt').as('finishedAt')])
    .groupBy(['outcome', 'state'])
    .execute();
}

const rowsOf = (db: Db, batchId: string) =>
  itemsOf(db, batchId).selectAll('jobs').select(['position', 'name', 'outcome']);

export function batchItemsFrom(db: Db, batchId: string, position: number, limit: number) {
  return rowsOf(db, batchId).where('position', '>=', position).orderBy('position').limit(limit).execute();
}

/** The rejected, the parked, and then the rest. Only positions are sorted, since a job's row is wide. */
export async function batchItemsByFailure(db: Db, batchId: string, offset: number, limit: number) {
  const rank = sql`case when "outcome" = 'conflict' or "state" = 'rejected' then 0 when "state" = 'parked' then 1 else 2 end`;
  const sorted = itemsOf(db, batchId).select('position').orderBy(rank).orderBy('position');
  const positions = (await sorted.limit(limit).offset(offset).execute()).map(({ position }) => position);
  if (positions.length === 0) return [];
  return rowsOf(db, batchId).where('position', 'in', positions).orderBy(rank).orderBy('position').execute();
}

export function findDeliveredItem(db: Db, batchId: string) {
  return itemsOf(db, batchId).selectAll('jobs').where('state', '=', 'delivered').limit(1).executeTakeFirst();
}
