import type { BatchRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';

/** Newest first. */
export function batchesBefore(db: Db, tenant: string, id: string | undefined, limit: number): Promise<BatchRow[]> {
  const query = db.selectFrom('batches').selectAll().where('tenant', '=', tenant);
  return (id ? query.where('id', '<', id) : query).orderBy('id', 'desc').limit(limit).execute();
}

export const itemsOf = (db: Db, batchId: string) =>
  db.selectFrom('batchItems').innerJoin('jobs', 'jobs.id', 'batchItems.jobId').where('batchId', '=', batchId);

export function findDeliveredItem(db: Db, batchId: string) {
  return itemsOf(db, batchId).selectAll('jobs').where('state', '=', 'delivered').limit(1).executeTakeFirst();
}
