import type { SnapshotRow } from '../../adapters/database/audit-schema.ts';
import { listSnapshots, putSnapshot } from '../../adapters/database/snapshots.ts';
import type { WriteOptions } from '../../adapters/database/transaction.ts';
import type { Context } from '../../engine/context.ts';

// A page must not depend on a write. So a snapshot that the database does not take is held in memory until it does.

export const SNAPSHOTTING: WriteOptions = { locks: ['snapshots'], journal: 'never' };

/** Of those in memory and those in the database, as far as that can be read. */
export async function newestSnapshot(
  { store, worker }: Context,
  tenant: string,
  kind: SnapshotRow['kind'],
): Promise<SnapshotRow | undefined> {
  const unsaved = worker.unsavedSnapshots.get(`${kind} ${tenant}`);
  const [saved] = await store.read((db) => listSnapshots(db, tenant, kind, 1)).catch(() => []);
  return unsaved && unsaved.createdAt >= (saved?.createdAt ?? 0) ? unsaved : saved;
}

export function holdSnapshot({ worker }: Context, snapshot: SnapshotRow): void {
  worker.unsavedSnapshots.set(`${snapshot.kind} ${snapshot.tenant}`, snapshot);
}

export async function saveSnapshots({ store, worker }: Context): Promise<void> {
  for (const [key, snapshot] of worker.unsavedSnapshots) {
    await store.write(({ db }) => putSnapshot(db, snapshot), SNAPSHOTTING);
    worker.unsavedSnapshots.delete(key);
  }
}
