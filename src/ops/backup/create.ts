import { createWriteStream, existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { v7 as uuid } from 'uuid';
import { archived, type Part } from '../../backup/archive.ts';
import { authorOf, type Caller, record } from '../../jobs/caller.ts';
import { installationIdOf } from '../../jobs/checkpoints.ts';
import type { Context } from '../../jobs/context.ts';
import { checkVault } from '../../jobs/own-vault.ts';
import { random } from '../../keys/box.ts';
import { codeOf, isOutage, UsageError } from '../../lifecycle/errors.ts';
import { Refusal } from '../../lifecycle/refusal.ts';
import { type Backup, describeBackup, draftOf, removeBackup } from '../../retention/backups.ts';
import { factOf, lastingFacts, setFact } from '../../store/facts.ts';
import { isStored } from '../../store/objects.ts';
import type { ObjectRow } from '../../store/schema.ts';
import { select } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { pagesOf, putNoted, TABLES } from '../../store/tables.ts';
import { sync } from '../../vault/folder.ts';
import { storedSize } from '../../vault/frames.ts';

export interface BackedUp extends Backup {
  objects: number;
  /** The ids of objects that the vault should have had, and did not. */
  missing: string[];
}

/** Copies one moment of the whole installation into a file, and keeps no writer waiting. */
export async function createBackup(
  context: Context,
  caller: Caller,
  file: string,
  lifetime: number,
): Promise<BackedUp> {
  const { store, keyring, worker } = context;
  const [id, path, key] = [uuid(), resolve(file), random(32)];
  if (existsSync(path)) throw new Refusal(`${file} exists, and a backup replaces nothing. Name a new file.`);
  await checkVault(context);
  const header = { chanceryBackup: 1, id, key: await keyring.master.wrap(key, 'backup') } as const;

  // It is a layer, and the journal runs, from before its first byte.
  const row = await store.write(async (tx) => {
    const { now } = authorOf(context, caller);
    const times = { createdAt: now, expiresAt: now + lifetime, deletedAt: null };
    const row = { id, path: keyring.lockerFor(id).lock(path), hostId: worker.hostId, ...times };
    await putNoted(tx, 'backups', row);
    if ((await factOf(tx.db, 'journalHead')) === undefined) await setFact(tx.db, 'journalHead', '0.start');
    return row;
  });

  const tally: Pick<BackedUp, 'objects' | 'missing'> = { objects: 0, missing: [] };
  try {
    await store.snapshot((db) =>
      pipeline(
        archived(header, key, partsOf(context, db, tally)),
        createWriteStream(draftOf(path, id), { flags: 'wx', mode: 0o600, flush: true }),
      ),
    );
    await rename(draftOf(path, id), path);
    await sync(dirname(path));
  } catch (error) {
    await removeBackup(context, caller, row, 'failed').catch(() => {});
    throw 'syscall' in Object(error) ? new UsageError(`Cannot write the backup ${file} (${codeOf(error)}).`) : error;
  }
  await record(context, caller, { action: 'backed_up', subject: id });
  return { ...describeBackup(context, row), ...tally };
}

async function* partsOf(context: Context, db: Db, tally: Pick<BackedUp, 'objects' | 'missing'>): AsyncGenerator<Part> {
  const { store, vault, keyring } = context;
  const migrations = (await db.selectFrom('migrations').selectAll().execute()).length;
  yield {
    kind: 'start',
    installation: installationIdOf(context),
    journalKey: keyring.derived('journal').toString('hex'),
    migrations,
  };
  for (const table of TABLES) for await (const rows of pagesOf(db, table)) yield { kind: 'rows', table, rows };
  yield { kind: 'rows', table: 'facts', rows: await lastingFacts(db) };

  for await (const page of pagesOf(db, 'objects')) {
    for (const { id, size } of (page as unknown as ObjectRow[]).filter(isStored)) {
      yield { kind: 'object', id };
      let left = storedSize(size ?? 0);
      try {
        for await (const bytes of vault.blobs.get(id, 0, left)) {
          left -= bytes.length;
          yield { kind: 'bytes', bytes };
        }
      } catch (error) {
        if (isOutage(error)) throw error;
      }
      yield { kind: 'objectEnd' };
      // Retention goes on meanwhile.
      if (left === 0) tally.objects++;
      else if ((await store.read((live) => select(live, 'objects', { id }))).some(isStored)) tally.missing.push(id);
    }
  }
  yield { kind: 'end' };
}
