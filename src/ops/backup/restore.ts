import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import pMap from 'p-map';
import { headerOf, type Part, partsOf } from '../../backup/archive.ts';
import { applyChanges } from '../../backup/changes.ts';
import { Journal } from '../../backup/journal.ts';
import { type Config, loadConfig } from '../../config/load.ts';
import { localCaller, record } from '../../jobs/caller.ts';
import { installationIdOf } from '../../jobs/checkpoints.ts';
import type { Context } from '../../jobs/context.ts';
import { type OpenOptions, openContext, prepareDataDirectory } from '../../jobs/open.ts';
import { openJournal, openMaster, PARTS, type Parts } from '../../jobs/parts.ts';
import { isOutage, messageOf, UsageError } from '../../lifecycle/errors.ts';
import { Refusal } from '../../lifecycle/refusal.ts';
import { factOf, setFact } from '../../store/facts.ts';
import { listKeys } from '../../store/keys.ts';
import { MIGRATIONS } from '../../store/migrate.ts';
import { isStored } from '../../store/objects.ts';
import type { ObjectRow } from '../../store/schema.ts';
import { insert, select } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { pagesOf, resumeSequence } from '../../store/tables.ts';
import { statIfThere } from '../../system/files.ts';
import { storedSize } from '../../vault/frames.ts';

export interface RestoreOptions extends OpenOptions {
  /** The folder of the journal to replay. Default: where this installation keeps its own. */
  journal?: string | undefined;
}

export interface Restored {
  /** False if the installation was there already: its records are never set back. */
  records: boolean;
  /** The transactions that were replayed from the journal. */
  replayed: number;
  /** The objects that were put back in the vault. */
  objects: number;
  /** The jobs that still lack a document, since the backup is older than they are. */
  incomplete: string[];
  signing: boolean;
}

type Parcel = () => AsyncGenerator<Part>;

/** Restores the records into an empty database, and to any copy of the installation, the objects that its vault lacks. */
export async function restoreBackup(file: string, options: RestoreOptions, parts = PARTS): Promise<Restored> {
  const config = loadConfig(options);
  const { id, key: wrapped, length } = await headerOf(file);
  if (options.journal !== undefined && !statIfThere(options.journal)?.isDirectory())
    throw new UsageError(`--journal: there is no folder ${options.journal}. If the journal is lost, leave it out.`);
  const key = await unwrapped(config, wrapped, 'backup');
  const read: Parcel = () => partsOf(file, length, key);
  const start = await startOf(read);
  if (start.migrations > MIGRATIONS.length)
    throw new Refusal('A later version of Chancery made this backup. Restore it with that one.');

  const journalFolder = options.journal === undefined ? config.settings.journalFolder : resolve(options.journal);
  const place = () => openJournal(parts, { ...config, settings: { ...config.settings, journalFolder } });
  const journal = new Journal(place, Buffer.from(start.journalKey, 'hex'));
  const replayed = await restoreRecords(config, parts, read, journal);

  const context = await openContext(options, parts, { config });
  try {
    if (installationIdOf(context) !== start.installation)
      throw new Refusal('The database holds another installation. Restore into an empty data directory or database.');
    await context.vault.blobs.adopt?.();
    const records = replayed !== undefined;
    const caller = localCaller(context);
    const signing = !context.worker.isSigningOff;
    if (records && signing) await context.journal.adopt(journal);
    const deed = {
      action: 'restored',
      subject: id,
      reasonCode: records ? (signing ? 'with_journal' : 'without_journal') : 'objects',
    } as const;
    await record(context, caller, deed);
    const objects = await restoreObjects(context, read);
    return { records, replayed: replayed ?? 0, objects, incomplete: await incompleteJobs(context), signing };
  } finally {
    await context.close();
  }
}

function unwrapped(config: Config, wrapped: string, purpose: string): Promise<Buffer> {
  return openMaster(config, false)
    .unwrap(wrapped, purpose)
    .catch((error) => {
      if (!messageOf(error).includes('is not the master key')) throw error;
      throw new UsageError(
        'The master key does not open this backup or its journal. If it was rotated since, its file needs the new key and then the old one, a line each.',
      );
    });
}

async function startOf(read: Parcel): Promise<Extract<Part, { kind: 'start' }>> {
  for await (const part of read()) if (part.kind === 'start') return part;
  throw new Refusal('The backup is empty.');
}

/** One transaction, so that no process ever sees the backup without its journal. Nothing if the database is in use. */
async function restoreRecords(
  config: Config,
  parts: Parts,
  read: Parcel,
  journal: Journal,
): Promise<number | undefined> {
  prepareDataDirectory(config.data);
  const store = await parts.openStore({ ...config, settings: { ...config.settings, lease: 3_600_000 } });
  try {
    if ((await store.read(listKeys)).length > 0) return undefined;
    return await store.write(async ({ db }) => {
      if ((await listKeys(db)).length > 0) return undefined;
      for await (const part of read()) {
        if (part.kind === 'object') break;
        if (part.kind === 'rows') await insert(db, part.table, part.rows as never[]);
      }
      await resumeSequence(db, store.kind);
      const replayed = await replay(db, journal);
      // Whoever was running has nothing to do with this database.
      await db
        .updateTable('workers')
        .set(({ ref }) => ({ aliveUntil: ref('beatAt') }))
        .execute();
      await db.updateTable('attempts').set({ leaseUntil: 0 }).where('endedAt', 'is', null).execute();
      for await (const jobs of pagesOf(db, 'jobs')) await store.queue.enqueue(db, jobs as never[]);
      // A master key that was rotated since must be found wanting now, while nothing is lost.
      for (const { wrapped, purpose } of await listKeys(db)) await unwrapped(config, wrapped, purpose);
      return replayed;
    });
  } finally {
    await store.close();
  }
}

async function replay(db: Db, journal: Journal): Promise<number> {
  const { names, isWhole } = await journal.after((await factOf(db, 'journalHead')) ?? '', false);
  let count = 0;
  for (const name of names) {
    const changes = await journal.read(name);
    if (!changes) break;
    await applyChanges(db, changes);
    await setFact(db, 'journalHead', name);
    count++;
  }
  if (!isWhole || count < names.length) await setFact(db, 'signingOff', 'restored');
  return count;
}

async function isWhole({ vault }: Context, { id, size }: ObjectRow): Promise<boolean> {
  const end = storedSize(size ?? 0);
  const last = await buffer(vault.blobs.get(id, end - 1, end)).catch((error) =>
    isOutage(error) ? Promise.reject(error) : [],
  );
  return last.length === 1;
}

async function restoreObjects(context: Context, read: Parcel): Promise<number> {
  const { store, vault } = context;
  const parts = read();
  const rowOf = async (id: string) => (await store.read((db) => select(db, 'objects', { id }))).find(isStored);
  async function* bytes(): AsyncGenerator<Buffer> {
    for (let { value } = await parts.next(); value?.kind === 'bytes'; { value } = await parts.next()) yield value.bytes;
  }
  let count = 0;
  for await (const part of parts) {
    const row = part.kind === 'object' ? await rowOf(part.id) : undefined;
    if (!row || (await isWhole(context, row))) continue;
    await vault.blobs.remove(row.id);
    await vault.blobs.put(row.id, bytes());
    // It may have been deleted meanwhile, or have been missing when the backup was made.
    if ((await rowOf(row.id)) && (await isWhole(context, row))) count++;
    else await vault.blobs.remove(row.id);
  }
  return count;
}

async function incompleteJobs(context: Context): Promise<string[]> {
  const jobIds = new Set<string>();
  for await (const page of await context.store.read(async (db) => pagesOf(db, 'objects'))) {
    const check = async (row: ObjectRow) => (await isWhole(context, row)) || jobIds.add(row.jobId);
    await pMap((page as unknown as ObjectRow[]).filter(isStored), check, { concurrency: 8 });
  }
  return [...jobIds];
}
