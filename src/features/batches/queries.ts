import { sql } from 'kysely';
import type { Db } from '../../adapters/database/store.ts';
import { itemsOf } from '../../engine/queries/batches.ts';
import { whereReached } from '../delivery/status.ts';

/** A job's state, or what has come of it since: it is `withdrawn`, or a message that failed has `reached` its recipient. */
const standing = sql<string>`case when "outcome" = 'conflict' then 'rejected'
  when "withdrawnAt" is not null and "finishedAt" is not null then 'withdrawn'
  when "errorClass" = 'delivery_failed' and "state" = 'rejected' and ${whereReached(true)} then 'reached' else "state" end`;

export function batchTally(db: Db, batchId: string) {
  return db
    .selectFrom(
      itemsOf(db, batchId)
        .select([standing.as('standing'), 'state', 'finishedAt'])
        .as('items'),
    )
    .select(({ fn }) => ['standing', 'state', fn.countAll().as('count'), fn.max('finishedAt').as('finishedAt')])
    .groupBy(['standing', 'state'])
    .execute();
}

const rowsOf = (db: Db, batchId: string) =>
  itemsOf(db, batchId)
    .selectAll('jobs')
    .select(['position', 'name', 'outcome', standing.as('standing')]);

export function batchItemsFrom(db: Db, batchId: string, position: number, limit: number) {
  return rowsOf(db, batchId).where('position', '>=', position).orderBy('position').limit(limit).execute();
}

/** The rejected, the parked, and then the rest. Only positions are sorted, since a job's row is wide. */
export async function batchItemsByFailure(db: Db, batchId: string, offset: number, limit: number) {
  const rank = sql`case ${standing} when 'rejected' then 0 when 'parked' then 1 else 2 end`;
  const sorted = itemsOf(db, batchId).select('position').orderBy(rank).orderBy('position');
  const positions = (await sorted.limit(limit).offset(offset).execute()).map(({ position }) => position);
  if (positions.length === 0) return [];
  return rowsOf(db, batchId).where('position', 'in', positions).orderBy(rank).orderBy('position').execute();
}
