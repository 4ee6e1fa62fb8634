import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { sql } from 'kysely';
import type { BackupRow } from '../../adapters/database/audit-schema.ts';
import { recordOperation } from '../../adapters/database/events.ts';
import { select, update } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import { mountDepthOf } from '../../adapters/system/mounts.ts';
import { sync } from '../../adapters/vault/folder.ts';
import { isOutage } from '../../core/errors.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { dropEarlierKeys } from './earlier-keys.ts';
import { holdsBackup, tempFileOf } from './file.ts';
import { endJournal, findCompletion, isLiveBackup, liveBackups, readBackupNotes, setBackupNote } from './queries.ts';

/** Milliseconds without a write, after which a backup whose maker is not on record counts as abandoned. */
const LONGEST_SILENCE = 3_600_000;

export const decryptPath = ({ keyring }: Context, { id, path }: BackupRow): string =>
  keyring.cipherFor(id).decrypt(path);

/** Whether a backup may have the last copy of something that is under a legal hold. */
export async function keepsHeld(db: Db, { createdAt }: BackupRow): Promise<boolean> {
  const holds = db.selectFrom('holds').where('releasedAt', 'is', null);
  const copies = holds.innerJoin('copies', 'copies.tenant', 'holds.tenant').select('copies.id');
  const held = copies.where(sql<boolean>`"holds"."jobId" in ('', "copies"."jobId")`).where('layer', '=', 'backup');
  return (await held.where('startedAt', '>=', createdAt).where('deletedAt', 'is', null).limit(1).execute()).length > 0;
}

/**
 * Removes this host's backups whose time is up, and the master keys that only they needed. One that will not go stays a
 * layer, and is soon overdue.
 */
export async function expireBackups(context: Context, actor: string): Promise<void> {
  const { store, clock, worker, settings } = context;
  const caller = { tenant: settings.tenant, actor };
  const report = (error: unknown) => worker.onError('backups', error);
  for (const row of await store.read(liveBackups)) {
    if (row.expiresAt > clock.now() || row.hostId !== worker.hostId || (await store.read((db) => keepsHeld(db, row))))
      continue;
    if (await isInReach(context, row)) await removeBackup(context, caller, row, 'expired').catch(report);
  }
  await repairBackups(context, caller);
  await dropEarlierKeys(context).catch(report);
}

/** Removes the backups that were killed on this host, and finishes removals. What fails is left to the next call. */
export async function repairBackups(context: Context, caller: Caller): Promise<void> {
  const { store, worker } = context;
  const report = (error: unknown) => worker.onError('backups', error);
  for (const row of await store.read(liveBackups)) {
    if (row.hostId === worker.hostId && (await isAbandoned(context, row).catch(report)))
      await removeBackup(context, caller, row, 'failed').catch(report);
  }
  await finishRemovals(context).catch(report);
}

/** A file on a volume that is not mounted seems gone, and is not. */
async function isInReach(context: Context, row: BackupRow): Promise<boolean> {
  const path = decryptPath(context, row);
  if (statIfThere(path) || statIfThere(tempFileOf(path, row.id))) return true;
  const note = (await context.store.read(readBackupNotes)).get(row.id);
  return mountDepthOf(path) >= (note?.mountDepth ?? 0);
}

async function isAbandoned(context: Context, row: BackupRow): Promise<boolean> {
  const { store, worker, clock } = context;
  const path = decryptPath(context, row);
  // The maker is looked at first. Once it has ended, its files and its event stand still.
  const maker = (await store.read(readBackupNotes)).get(row.id)?.maker;
  if (maker !== undefined && (await worker.isAlive(maker))) return false;
  const tempFile = statIfThere(tempFileOf(path, row.id));
  if (maker === undefined && clock.now() - (tempFile?.mtimeMs ?? row.createdAt) < LONGEST_SILENCE) return false;
  if ((await holdsBackup(path, row.id)) || !(await isInReach(context, row))) return false;
  return tempFile !== undefined || !(await store.read((db) => findCompletion(db, row.id)));
}

/**
 * Removes the file if it is still where we put it, and the part of the journal that only it needed. This is what frees
 * a full journal, so it needs no entry there: its event follows once there is room.
 */
export async function removeBackup(context: Context, caller: Caller, row: BackupRow, why: string): Promise<void> {
  const { store, clock } = context;
  const [id, path] = [row.id, decryptPath(context, row)];
  const isHere = await holdsBackup(path, id);
  const files = [...(isHere ? [path] : []), ...[tempFileOf(path, id)].filter(statIfThere)];
  for (const file of files) await rm(file, { force: true });
  if (files.length > 0) await sync(dirname(path));

  // Before, since the journal is part of the layer, and may share a full volume with the database.
  await pruneJournal(context, id);
  await store.write(
    async ({ db }) => {
      if (!(await isLiveBackup(db, id))) return;
      await update(db, 'backups', { deletedAt: clock.now() }, { id });
      if ((await liveBackups(db)).length === 0) await endJournal(db);
      const reasonCode = isHere || why === 'failed' ? why : `${why}:not_found`;
      await setBackupNote(db, id, { removal: { ...caller, reasonCode } });
    },
    { journal: 'never' },
  );
  await finishRemovals(context);
}

async function finishRemovals(context: Context): Promise<void> {
  const { store } = context;
  const pending = async (db: Db) =>
    [...(await readBackupNotes(db))].flatMap(([id, { removal }]) => (removal ? { id, ...removal } : []));
  if ((await store.read(pending)).length === 0) return;
  // For what was written meanwhile.
  await pruneJournal(context);
  await store
    .write(async (tx) => {
      for (const { id, reasonCode, ...caller } of await pending(tx.db)) {
        // The removal itself left no entry.
        await putRows(tx.db, 'backups', await select(tx.db, 'backups', { id }));
        const auditAction = { action: 'backup_removed', subject: id, reasonCode } as const;
        recordOperation(tx, caller.tenant, auditAction, authorOf(context, caller));
        await setBackupNote(tx.db, id, undefined);
      }
    })
    .catch((error) => isOutage(error) || Promise.reject(error));
}

async function pruneJournal({ store, journal, clock }: Context, without?: string): Promise<void> {
  const now = clock.now();
  const oldest = (await store.read(liveBackups)).find(({ id }) => id !== without);
  await journal.removeBefore(oldest?.createdAt ?? now + 1);
}
