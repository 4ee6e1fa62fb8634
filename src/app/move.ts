import { createHash, randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { sql } from 'kysely';
import pMap from 'p-map';
import { type Config, type ConfigOptions, loadConfig } from '../adapters/config.ts';
import { getFact, lastingFacts, setFact } from '../adapters/database/facts.ts';
import { listKeys } from '../adapters/database/keys.ts';
import { placeOf } from '../adapters/database/postgres/connection.ts';
import type { Job, ObjectRow } from '../adapters/database/schema.ts';
import { insert } from '../adapters/database/statements.ts';
import type { Db, Store } from '../adapters/database/store.ts';
import { loadRows, readPages, resumeSequence, TABLES, tallyTable } from '../adapters/database/tables.ts';
import { Keyring } from '../adapters/keys/keyring.ts';
import { ADAPTERS, embeddedPath, loadHostId, movedPath, openJournal, openMaster } from '../adapters/open.ts';
import type { Blobs } from '../adapters/vault/blobs.ts';
import { storedSize } from '../adapters/vault/frames.ts';
import { isOutage, UsageError } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import { Refusal } from '../core/refusal.ts';
import { databaseUrl, s3Url } from '../core/settings/storage.ts';
import { unpurgedAttempts } from '../engine/queries/attempts.ts';
import { isStored } from '../engine/queries/objects.ts';
import { Journal } from '../features/backup/journal.ts';
import { assignEmbeddedFiles, readBackupNotes, setBackupNote } from '../features/backup/queries.ts';
import { openContext } from './open.ts';

export interface MoveOptions extends ConfigOptions {
  /** The URL of an empty PostgreSQL database. */
  to: string;
  /** Where the vault is to go. Default: `s3Url`. Without either, it stays in its folder. */
  s3?: string | undefined;
}

export interface Moved {
  /** The database, without credentials. */
  to: string;
  /** True if an earlier run had moved the records. */
  already: boolean;
  /** What this run copied. */
  rows: number;
  objects: number;
}

/**
 * Moves an embedded installation. The source is closed to writing first, and the target gets its rows in one
 * transaction, so that at no time can both sign.
 */
export async function moveInstallation(options: MoveOptions): Promise<Moved> {
  const { data, settings } = loadConfig(options);
  const to = parseWith(databaseUrl, options.to, '--to');
  const bucket = options.s3 === undefined ? settings.s3Url : parseWith(s3Url, options.s3, '--s3');
  if (!existsSync(embeddedPath(data)))
    throw new UsageError(`${data} holds no embedded installation. Name one with --data.`);
  const from: Config = { data, settings: { ...settings, databaseUrl: undefined, s3Url: undefined } };
  const into: Config = { data, settings: { ...settings, databaseUrl: to, s3Url: bucket } };
  const place = placeOf(to);

  const target = await ADAPTERS.openStore(into);
  try {
    const source = await ADAPTERS.openStore(from);
    try {
      const already = await hasArrived(source, target, place);
      const blobs = await ADAPTERS.openBlobs(into);
      await blobs.identify();
      const journals = bucket && !settings.journalFolder ? await openJournals(source, from, into) : undefined;
      async function copyVault(records: Store): Promise<number> {
        if (await records.read((db) => getFact(db, 'journalHead'))) await journals?.inBucket.adopt(journals.inFolder);
        return bucket ? copyObjects(records, await ADAPTERS.openBlobs(from), blobs) : 0;
      }
      let copied: Pick<Moved, 'rows' | 'objects'>;
      if (already) copied = { rows: 0, objects: await copyVault(target) };
      else {
        const moveId = await freeze(source, options, from, place);
        try {
          copied = { objects: await copyVault(source), rows: await copyRows(source, target, moveId) };
        } catch (error) {
          // After an outage the target may have committed, so the source stays closed until the next run knows.
          if (!isOutage(error)) await source.write(({ db }) => thaw(db));
          throw error;
        }
      }
      await target.write(({ db }) => assignEmbeddedFiles(db, loadHostId(into)));
      await journals?.inFolder.removeBefore(Infinity);
      await source.write(({ db }) => setFact(db, 'movedTo', place));
      writeFileSync(movedPath(data), `${place}\n`, { flush: true });
      return { to: place, already, ...copied };
    } finally {
      await source.close();
    }
  } finally {
    await target.close();
  }
}

/** A journal without a folder of its own lies beside the vault, and moves with it. */
async function openJournals(source: Store, from: Config, into: Config) {
  if ((await source.read(listKeys)).length === 0) return undefined;
  const key = (await Keyring.open(source, source.clock, () => openMaster(from, false))).derived('journal');
  const journalOf = (config: Config) => new Journal(() => openJournal(ADAPTERS, config), key);
  return { inFolder: journalOf(from), inBucket: journalOf(into) };
}

async function hasArrived(source: Store, target: Store, place: string): Promise<boolean> {
  const [moveId, movedTo, movingTo] = await source.read((db) =>
    Promise.all([getFact(db, 'moveId'), getFact(db, 'movedTo'), getFact(db, 'movingTo')]),
  );
  if (moveId && moveId === (await target.read((db) => getFact(db, 'movedFrom')))) return true;
  if (movedTo)
    throw new Refusal(`This installation has moved to ${movedTo}. A second copy could sign a document again.`);
  if (movingTo && movingTo !== place) throw new Refusal(`A move to ${movingTo} has begun. Finish that one.`);
  await target.read(refuseUsed);
  return false;
}

async function refuseUsed(db: Db): Promise<void> {
  if ((await listKeys(db)).length > 0)
    throw new Refusal('That database holds another installation. Name an empty one.');
}

const TRIGGERS = TABLES.flatMap((table) =>
  ['insert', 'update', 'delete'].map((change) => ({ name: sql.id(`moved ${table} ${change}`), table, change })),
);

/** Gives the id of the move. Triggers stop the processes that have the file open already. */
async function freeze(source: Store, options: ConfigOptions, from: Config, place: string): Promise<string> {
  const begun = await source.read((db) => getFact(db, 'moveId'));
  if (begun) return begun;
  const context = await openContext(options, ADAPTERS, { config: from });
  await context.close();
  return source.write(async ({ db }) => {
    if (await getFact(db, 'moveId')) throw new Refusal('Another "chancery migrate" has begun. Let it finish.');
    if ((await context.worker.peers(db)).length > 0)
      throw new Refusal('Chancery is running on this data directory. Stop it, then migrate.');
    if ((await unpurgedAttempts(db)).length > 0)
      throw new Refusal('Some plaintext has not been purged. See "chancery quarantine list", then migrate.');
    for (const { name, table, change } of TRIGGERS) {
      await sql`create trigger ${name} before ${sql.raw(change)} on ${sql.id(table)}
        begin select raise(abort, 'This installation has moved to PostgreSQL.'); end`.execute(db);
    }
    const id = randomUUID();
    await setFact(db, 'moveId', id);
    await setFact(db, 'movingTo', place);
    return id;
  });
}

async function thaw(db: Db): Promise<void> {
  for (const { name } of TRIGGERS) await sql`drop trigger if exists ${name}`.execute(db);
  for (const fact of ['moveId', 'movingTo'] as const) await setFact(db, fact, undefined);
}

/** Objects are copied as they are, encrypted, and read back. */
async function copyObjects(records: Store, from: Blobs, to: Blobs): Promise<number> {
  let count = 0;
  async function copy({ id, size }: ObjectRow): Promise<void> {
    const length = storedSize(size ?? 0);
    const digestIn = (blobs: Blobs) => digestObject(blobs.get(id, 0, length), length);
    const [ours, theirs] = await Promise.all([digestIn(from), digestIn(to)]);
    if (theirs && (ours ?? theirs) === theirs) return;
    if (!ours) throw new Refusal(`Object ${id} is missing from the vault, or cut short. Restore it, then migrate.`);
    await to.put(id, from.get(id, 0, length));
    if ((await digestIn(to)) !== ours) throw new Refusal(`The object store did not keep object ${id} as it was sent.`);
    count++;
  }
  return records.read(async (db) => {
    for await (const page of readPages(db, 'objects')) {
      const stored = (page as unknown as ObjectRow[]).filter(isStored);
      await pMap(stored, copy, { concurrency: 8 });
    }
    return count;
  });
}

/** Nothing if there is no such object, or it is not whole. */
async function digestObject(chunks: AsyncIterable<Buffer>, length: number): Promise<string | undefined> {
  const digest = createHash('sha256');
  let missing = length;
  try {
    for await (const chunk of chunks) {
      digest.update(chunk);
      missing -= chunk.length;
    }
    return missing === 0 ? digest.digest('hex') : undefined;
  } catch (error) {
    if (isOutage(error)) throw error;
    return undefined;
  }
}

function copyRows(source: Store, target: Store, moveId: string): Promise<number> {
  return source.read(async (from) => {
    const expected = new Map<string, bigint>();
    for (const table of TABLES) expected.set(table, (await tallyTable(from, table)).digest);
    return target.write(async ({ db }) => {
      // Another run of this move came first.
      if ((await getFact(db, 'movedFrom')) === moveId) return 0;
      await refuseUsed(db);
      let rows = 0;
      for (const table of TABLES) {
        for await (const page of readPages(from, table)) {
          await loadRows(db, table, page);
          if (table === 'jobs') await target.queue.enqueue(db, page as unknown as Job[]);
        }
        const tally = await tallyTable(db, table);
        if (tally.digest !== expected.get(table))
          throw new Refusal(`The copy of the table "${table}" differs from the original.`);
        rows += tally.rows;
      }
      await insert(db, 'facts', await lastingFacts(from));
      for (const [id, note] of await readBackupNotes(from)) await setBackupNote(db, id, note);
      await resumeSequence(db, target.kind);
      await setFact(db, 'movedFrom', moveId);
      return rows;
    });
  });
}
