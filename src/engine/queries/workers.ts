import type { WorkerRow } from '../../adapters/database/schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

export async function announceWorker({ db }: Transaction, worker: WorkerRow): Promise<void> {
  const { aliveUntil, beatAt, quarantined, faults } = worker;
  await db
    .insertInto('workers')
    .values(worker)
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ aliveUntil, beatAt, quarantined, faults }))
    .execute();
}

export function findWorker(db: Db, id: string): Promise<WorkerRow | undefined> {
  return db.selectFrom('workers').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function wantDisk({ db }: Transaction, id: string, bytes: number, since: number | null): Promise<void> {
  await db.updateTable('workers').set({ wantedDiskBytes: bytes, wantedSince: since }).where('id', '=', id).execute();
}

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
