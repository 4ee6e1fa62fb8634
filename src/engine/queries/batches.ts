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

export function batchItemsFrom(db: Db, batchId: string, position: number, limit: number) {
  return itemsOf(db, batchId)
    .selectAll('jobs')
    .select(['position', 'name', 'outcome'])
    .where('position', '>=', position)
    .orderBy('position')
    .limit(limit)
    .execute();
}
