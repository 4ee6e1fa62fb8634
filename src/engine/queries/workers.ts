import { executeUnread } from '../../adapters/database/connection.ts';
import type { WorkerRow } from '../../adapters/database/schema.ts';
import { prepared } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

const upsert = prepared((db, worker: Pick<WorkerRow, keyof WorkerRow>) => {
  const { aliveUntil, beatAt, quarantined, faults } = worker;
  return db
    .insertInto('workers')
    .values(worker)
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ aliveUntil, beatAt, quarantined, faults }));
});

export const announceWorker = ({ db }: Transaction, worker: WorkerRow) => executeUnread(db, upsert(db, worker));

/** What its host's other live workers have been waiting for since before `since`. */
export async function diskWantedBefore(
  db: Db,
  { id, hostId }: Pick<WorkerRow, 'id' | 'hostId'>,
  since: number,
  now: number,
): Promise<number> {
  const { bytes } = await db
    .selectFrom('workers')
    .select((select) => select.fn.sum('wantedDiskBytes').as('bytes'))
    .where('id', '!=', id)
    .where('hostId', '=', hostId)
    .where('wantedSince', '<', since)
    .where('aliveUntil', '>', now)
    .executeTakeFirstOrThrow();
  return Number(bytes);
}

export function liveWorkers(db: Db, now: number): Promise<WorkerRow[]> {
  return db.selectFrom('workers').selectAll().where('aliveUntil', '>', now).orderBy('id').execute();
}
