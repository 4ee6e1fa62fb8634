import { v7 as uuid } from 'uuid';
import type { SnapshotRow } from './audit-schema.ts';
import { scopeOf } from './scope.ts';
import { insert } from './statements.ts';
import type { Db } from './store.ts';

export async function addSnapshot(
  db: Db,
  tenant: string,
  kind: SnapshotRow['kind'],
  found: object,
  now: number,
): Promise<SnapshotRow> {
  const times = { createdAt: now, repeats: 1, lastAt: now, sentAt: null };
  const row = { id: uuid(), ...scopeOf(tenant), kind, body: JSON.stringify(found), ...times };
  await insert(db, 'snapshots', [row]);
  return row;
}

/** Newest first. */
export function snapshotsOf(db: Db, tenant: string, kind: SnapshotRow['kind'], limit: number): Promise<SnapshotRow[]> {
  const snapshots = db.selectFrom('snapshots').selectAll().where('tenant', '=', tenant).where('kind', '=', kind);
  return snapshots.orderBy('createdAt', 'desc').orderBy('id', 'desc').limit(limit).execute();
}
