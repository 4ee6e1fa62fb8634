import { createWriteStream, existsSync, renameSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { v7 as uuid } from 'uuid';
import type { BackupRow } from '../../adapters/database/audit-schema.ts';
import { getFact, lastingFacts, setFact } from '../../adapters/database/facts.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import { putRows, readPages, TABLES } from '../../adapters/database/tables.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import { mountDepthOf } from '../../adapters/system/mounts.ts';
import { sync } from '../../adapters/vault/folder.ts';
import { storedSize } from '../../adapters/vault/frames.ts';
import { random } from '../../core/encryption.ts';
import { codeOf, UsageError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import { type Caller, recordAs } from '../../engine/caller.ts';
import { installationIdOf } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { isStored } from '../../engine/queries/objects.ts';
import { checkVault } from '../../engine/vault-marker.ts';
import { Worker } from '../../engine/worker.ts';
import { archived, type Part } from './archive.ts';
import { decryptPath, removeBackup, repairBackups } from './expiry.ts';
import { tempFileOf } from './file.ts';
import { type Backup, describeBackup } from './inspect.ts';
import { EMPTY_JOURNAL } from './journal.ts';
import { readStored } from './objects.ts';
import { isLiveBackup, queuedIds, setBackupNote } from './queries.ts';

export interface BackedUp extends Backup {
  objects: number;
  /** The ids of objects that the vault should have had, and that were missing or damaged. */
  missing: string[];
}

type Tally = Pick<BackedUp, 'objects' | 'missing'>;

/** Copies one moment of the whole installation into a file, and keeps no writer waiting. */
export async function createBackup(
  context: Context,
  caller: Caller,
  file: string,
  lifetime: number,
): Promise<BackedUp> {
  const { store, clock, settings, worker } = context;
  const path = resolve(file);
  const unwritable = (code: string, options?: ErrorOptions) =>
    new UsageError(`Cannot write the backup ${file} (${code}).`, options);
  refuseTaken(path);
  if (!statIfThere(dirname(path))) throw unwritable('ENOENT');
  await checkVault(context);
  await repairBackups(context, caller);
  // Once the journal runs, all work waits for it.
  await context.journal.checkStorage();
  // A heartbeat of its own tells a backup that is being written from one that was killed.
  const maker = new Worker(store, clock, settings, worker.hostId);
  try {
    return await maker.withHeartbeat(async () => {
      const row = await declareBackup(context, maker, path, lifetime);
      const tally = await writeBackup(context, caller, row).catch(async (error) => {
        await removeBackup(context, caller, row, 'failed').catch(() => {});
        throw 'syscall' in Object(error) ? unwritable(codeOf(error), { cause: error }) : error;
      });
      return { ...describeBackup(context, row, tally.missing.length > 0 ? 'lacks_documents' : 'ok'), ...tally };
    });
  } finally {
    await maker.leave().catch(() => {});
  }
}

function refuseTaken(path: string): void {
  if (existsSync(path)) throw new Refusal(`${path} exists, and a backup replaces nothing. Name a new file.`);
}

/** It is a layer, and the journal runs, from before its first byte. */
function declareBackup(
  { store, keyring, clock }: Context,
  maker: Worker,
  path: string,
  lifetime: number,
): Promise<BackupRow> {
  const id = uuid();
  return store.write(
    async (tx) => {
      const now = clock.now();
      const times = { createdAt: now, expiresAt: now + lifetime, deletedAt: null };
      const row = { id, path: keyring.cipherFor(id).encrypt(path), hostId: maker.hostId, ...times };
      await putRows(tx.db, 'backups', [row]);
      await setBackupNote(tx.db, id, { maker: maker.id, mountDepth: mountDepthOf(path) });
      if ((await getFact(tx.db, 'journalHead')) === undefined) await setFact(tx.db, 'journalHead', EMPTY_JOURNAL);
      return row;
    },
    { journal: 'later' },
  );
}

async function writeBackup(context: Context, caller: Caller, row: BackupRow): Promise<Tally> {
  const { store, keyring, journal } = context;
  const [id, path, key] = [row.id, decryptPath(context, row), random(32)];
  await journal.catchUp(store);
  // Only now that the backup is on record does a rotation keep the master key that wraps its key.
  const header = { chanceryBackup: 1, id, key: await keyring.master.wrap(key, 'backup') } as const;
  const tally: Tally = { objects: 0, missing: [] };
  await store.snapshot((db) =>
    pipeline(
      archived(header, key, collectParts(context, db, tally)),
      createWriteStream(tempFileOf(path, id), { flags: 'wx', mode: 0o600, flush: true }),
    ),
  );
  // The event comes before the name. So a backup without an event has no file that anyone could have moved.
  await store.write(async (tx) => {
    if (!(await isLiveBackup(tx.db, id))) throw new Refusal('The backup was removed while it was made. Make another.');
    const reasonCode = tally.missing.length > 0 ? `missing:${tally.missing.length}` : undefined;
    recordAs(context, tx, caller, { action: 'backed_up', subject: id, reasonCode });
  });
  refuseTaken(path);
  renameSync(tempFileOf(path, id), path);
  await sync(dirname(path));
  return tally;
}

async function* collectParts(context: Context, db: Db, tally: Tally): AsyncGenerator<Part> {
  const { store, keyring } = context;
  const migrations = (await db.selectFrom('migrations').selectAll().execute()).length;
  // The snapshot has begun, and may have keys that another process has just added.
  await keyring.refresh();
  yield {
    kind: 'start',
    installation: installationIdOf(context),
    journalKey: keyring.derived('journal').toString('hex'),
    migrations,
    journalHead: await getFact(db, 'journalHead'),
    queued: await queuedIds(db),
  };
  for (const table of TABLES) for await (const rows of readPages(db, table)) yield { kind: 'rows', table, rows };
  yield { kind: 'rows', table: 'facts', rows: await lastingFacts(db) };

  for await (const { row, frames } of readStored(context, db)) {
    const { id, size } = row;
    yield { kind: 'object', id };
    let left = storedSize(size ?? 0);
    for await (const bytes of frames) {
      left -= bytes.length;
      yield { kind: 'bytes', bytes };
    }
    yield { kind: 'objectEnd' };
    // Retention goes on meanwhile.
    if (left === 0) tally.objects++;
    else if ((await store.read((live) => select(live, 'objects', { id }))).some(isStored)) tally.missing.push(id);
  }
  yield { kind: 'end' };
}
