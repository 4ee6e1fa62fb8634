import { resolve } from 'node:path';
import { type Config, loadConfig } from '../../adapters/config.ts';
import { recordOperation } from '../../adapters/database/events.ts';
import { getFact, setFact } from '../../adapters/database/facts.ts';
import { listKeys } from '../../adapters/database/keys.ts';
import { MIGRATIONS } from '../../adapters/database/migrate.ts';
import { insert } from '../../adapters/database/statements.ts';
import type { Db, Store } from '../../adapters/database/store.ts';
import { readPages, resumeSequence } from '../../adapters/database/tables.ts';
import { WrongMasterKey } from '../../adapters/keys/master.ts';
import {
  ADAPTERS,
  loadHostId,
  type OpenOptions,
  openJournal,
  openMaster,
  prepareDataDirectory,
} from '../../adapters/open.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import { localCaller, record } from '../../engine/caller.ts';
import { installationIdOf } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { type Part, readHeader, readParts } from './archive.ts';
import { applyEntries, unlessLogged } from './entries.ts';
import { Journal } from './journal.ts';
import { Keeper } from './keeper.ts';
import { findMissing, type MissingObject, restoreObjects } from './mend-vault.ts';
import { assignEmbeddedFiles } from './queries.ts';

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
  /** The jobs that still lack a document, as when they are later than the backup. */
  incomplete: string[];
  /** Those documents. An `input` is an upload, and an `artifact` is a job's finished PDFs. */
  missing: MissingObject[];
  /** False if the journal was not whole, so that signatures and deletions may be forgotten. */
  signing: boolean;
}

type Start = Extract<Part, { kind: 'start' }>;

/** A backup that has been opened. */
interface Source {
  id: string;
  start: Start;
  read(): AsyncGenerator<Part>;
  /** The folder of the journal to replay, if it is not the installation's own. */
  journalFolder: string | undefined;
}

/** Restores the records into an empty database, and to any copy of the installation, the objects that its vault lacks. */
export async function restoreBackup(
  file: string,
  options: RestoreOptions,
  open: (config: Config) => Promise<Context & { close(): Promise<void> }>,
): Promise<Restored> {
  const config = loadConfig(options);
  const { id, key: wrapped, length } = await readHeader(file);
  if (options.journal !== undefined && !statIfThere(options.journal)?.isDirectory())
    throw new UsageError(`--journal: there is no folder ${options.journal}. If the journal is lost, leave it out.`);
  const key = await unwrapped(config, wrapped, 'backup');
  const read = () => readParts(file, length, key);
  const start = await readStart(read());
  if (start.migrations > MIGRATIONS.length)
    throw new Refusal('A later version of Chancery made this backup. Restore it with that one.');

  const journalFolder = options.journal === undefined ? undefined : resolve(options.journal);
  const replayed = await restoreRecords(config, { id, start, read, journalFolder });

  const context = await open(config);
  try {
    if (installationIdOf(context) !== start.installation)
      throw new Refusal('The database holds another installation. Restore into an empty data directory or database.');
    await context.vault.blobs.adopt?.();
    const records = replayed !== undefined;
    const { objects, sound } = await restoreObjects(context, read);
    if (!records)
      await record(context, localCaller(context), { action: 'restored', subject: id, reasonCode: 'objects' });
    const missing = await findMissing(context, sound);
    const incomplete = [...new Set(missing.map(({ jobId }) => jobId))];
    return { records, replayed: replayed ?? 0, objects, incomplete, missing, signing: !context.worker.isSigningOff };
  } finally {
    await context.close();
  }
}

function unwrapped(config: Config, wrapped: string, purpose: string): Promise<Buffer> {
  return openMaster(config, false)
    .unwrap(wrapped, purpose)
    .catch((error) => {
      if (!(error instanceof WrongMasterKey)) throw error;
      throw new UsageError(
        'The master key does not open this backup or its journal. Use the newest copy of its file, which keeps earlier keys. If the key was rotated since, the file needs the new key and then the old one, a line each.',
        { cause: error },
      );
    });
}

async function readStart(parts: AsyncIterable<Part>): Promise<Start> {
  for await (const part of parts) if (part.kind === 'start') return part;
  throw new Refusal('The backup is empty.');
}

/**
 * One transaction, so that no process ever sees the backup without its journal, and a restore that is killed begins
 * anew. Gives the number of entries replayed, or nothing if the database is in use.
 */
async function restoreRecords(config: Config, source: Source): Promise<number | undefined> {
  const { settings } = config;
  const journalIn = (journalFolder = settings.journalFolder) =>
    new Journal(
      () => openJournal(ADAPTERS, { ...config, settings: { ...settings, journalFolder } }),
      Buffer.from(source.start.journalKey, 'hex'),
    );
  const [given, own] = [journalIn(source.journalFolder), journalIn()];
  prepareDataDirectory(config.data);
  const store = await ADAPTERS.openStore({ ...config, settings: { ...settings, lease: 86_400_000 } });
  const { clock } = store;
  try {
    if ((await store.read(listKeys)).length > 0) return undefined;
    store.keepJournal(new Keeper(store, own, clock));
    const replayed = await store.write(async (tx) => {
      const { db } = tx;
      if ((await listKeys(db)).length > 0) return undefined;
      for await (const part of source.read()) {
        if (part.kind === 'object') break;
        if (part.kind === 'rows') await insert(db, part.table, part.rows as never[]);
      }
      await resumeSequence(db, store.kind);
      const { count, isWhole } = await replay(db, store.kind, given, source.start);
      // Whoever was running has nothing to do with this database.
      await db
        .updateTable('workers')
        .set(({ ref }) => ({ aliveUntil: ref('beatAt'), faults: null }))
        .execute();
      await db.updateTable('attempts').set({ leaseUntil: 0 }).where('endedAt', 'is', null).execute();
      await assignEmbeddedFiles(db, loadHostId(config));
      for await (const jobs of readPages(db, 'jobs')) await store.queue.enqueue(db, jobs as never[]);
      // A master key that was rotated since must be found wanting now, while nothing is lost.
      for (const { wrapped, purpose } of await listKeys(db)) await unwrapped(config, wrapped, purpose);
      // Before the commit, so that the installation never goes on from half a journal.
      if (isWhole) await own.adopt(given);
      const reasonCode = (await getFact(db, 'signingOff')) ? 'without_journal' : 'with_journal';
      const { tenant, actor } = localCaller({ settings });
      recordOperation(tx, tenant, { action: 'restored', subject: source.id, reasonCode }, { actor, now: clock.now() });
      return count;
    });
    await own.markEnd(store);
    return replayed;
  } finally {
    await store.close();
  }
}

async function replay(db: Db, kind: Store['kind'], journal: Journal, { journalHead, queued }: Start) {
  const head = (await getFact(db, 'journalHead')) ?? '';
  const found = await journal.after(head, journalHead !== undefined);
  let last: string | undefined;
  const entries = journal.entriesIn(found.names, queued ?? [], (name) => {
    last = name;
  });
  const count = await applyEntries(db, kind, queued ? entries : unlessLogged(db, head, entries));
  if (last) await setFact(db, 'journalHead', last);
  const isWhole = found.isWhole && last === found.names.at(-1);
  if (!isWhole) await setFact(db, 'signingOff', 'restored');
  return { count, isWhole };
}
