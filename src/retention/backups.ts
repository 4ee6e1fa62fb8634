import { rm } from 'node:fs/promises';
import { headerOf } from '../backup/archive.ts';
import { authorOf, type Caller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { isoTime } from '../lifecycle/clock.ts';
import { codeOf } from '../lifecycle/errors.ts';
import type { BackupRow } from '../store/audit-schema.ts';
import { recordOperation } from '../store/events.ts';
import { setFact } from '../store/facts.ts';
import { isHeld, liveBackups, owedCopies } from '../store/retention.ts';
import type { Db } from '../store/store.ts';
import { putNoted } from '../store/tables.ts';

export interface Backup {
  id: string;
  path: string;
  createdAt: string;
  expiresAt: string;
}

export const draftOf = (path: string, id: string): string => `${path}.${id}.tmp`;

export function describeBackup({ keyring }: Context, { id, path, createdAt, expiresAt }: BackupRow): Backup {
  return { id, path: keyring.lockerFor(id).unlock(path), createdAt: isoTime(createdAt), expiresAt: isoTime(expiresAt) };
}

/** Whether a backup may have the last copy of something that is under a legal hold. */
export async function keepsHeld(db: Db, { createdAt }: BackupRow): Promise<boolean> {
  const held = owedCopies(db).select('id').where('layer', '=', 'backup').where('startedAt', '>=', createdAt);
  return (await held.where(isHeld('copies')).limit(1).execute()).length > 0;
}

/** Removes this host's backups whose time is up. One that will not go stays a layer, and is soon overdue. */
export async function expireBackups(context: Context, actor: string): Promise<void> {
  const { store, clock, worker, settings } = context;
  for (const row of await store.read(liveBackups)) {
    if (row.expiresAt > clock.now() || row.hostId !== worker.hostId || (await store.read((db) => keepsHeld(db, row))))
      continue;
    await removeBackup(context, { tenant: settings.tenant, actor }, row, 'expired').catch(() => {});
  }
}

/** Removes the file if it is still where we put it, and the part of the journal that only it needed. */
export async function removeBackup(context: Context, caller: Caller, row: BackupRow, why: string): Promise<void> {
  const { store, journal, clock, worker } = context;
  const { id, path } = describeBackup(context, row);
  const isHere = row.hostId === worker.hostId && (await holds(path, id));
  if (isHere) await rm(path);
  await rm(draftOf(path, id), { force: true });

  const others = async (db: Db) => (await liveBackups(db)).filter((other) => other.id !== id);
  async function prune(): Promise<void> {
    const now = clock.now();
    await journal.removeBefore((await store.read(others))[0]?.createdAt ?? now + 1);
  }
  // Before, since the journal is part of the layer; and after, for what was written meanwhile.
  await prune();
  await store.write(async (tx) => {
    if (!(await liveBackups(tx.db)).some((live) => live.id === id)) return;
    const author = authorOf(context, caller);
    await putNoted(tx, 'backups', { ...row, deletedAt: author.now });
    if ((await others(tx.db)).length === 0) await setFact(tx.db, 'journalHead', undefined);
    const reasonCode = isHere || why === 'failed' ? why : `${why}:not_found`;
    recordOperation(tx, caller.tenant, { action: 'backup_removed', subject: id, reasonCode }, author);
  });
  await prune();
}

/** A file that has taken its place is somebody else's. */
function holds(path: string, id: string): Promise<boolean> {
  return headerOf(path).then(
    (header) => header.id === id,
    (error) => (['ENOENT', 'ENOTDIR', 'unknown error'].includes(codeOf(error)) ? false : Promise.reject(error)),
  );
}
