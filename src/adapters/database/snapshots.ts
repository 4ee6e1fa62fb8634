import { v7 as uuid } from 'uuid';
import type { SnapshotRow } from './audit-schema.ts';
import { scopeOf } from './scope.ts';
import type { Db } from './store.ts';

export function newSnapshot(tenant: string, kind: SnapshotRow['kind'], found: object, now: number): SnapshotRow {
  const times = { createdAt: now, repeats: 1, lastAt: now, sentAt: null };
  return { id: uuid(), ...scopeOf(tenant), kind, body: JSON.stringify(found), ...times };
}

export async function addSnapshot(db: Db, ...given: Parameters<typeof newSnapshot>): Promise<SnapshotRow> {
  const row = newSnapshot(...given);
  await putSnapshot(db, row);
  return row;
}

/** Adds it, or records that it has been sent. */
export async function putSnapshot(db: Db, row: SnapshotRow): Promise<void> {
  await db
    .insertInto('snapshots')
    .values(row)
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ sentAt: row.sentAt }))
    .execute();
}

/** Newest first. */
export function listSnapshots(
  db: Db,
  tenant: string,
  kind: SnapshotRow['kind'],
  limit: number,
): Promise<SnapshotRow[]> {
  const snapshots = db.selectFrom('snapshots').selectAll().where('tenant', '=', tenant).where('kind', '=', kind);
  return snapshots.orderBy('createdAt', 'desc').orderBy('id', 'desc').limit(limit).execute();
}
