import pMap from 'p-map';
import type { BackupRow } from '../../adapters/database/audit-schema.ts';
import { getFact } from '../../adapters/database/facts.ts';
import { isoTime } from '../../core/clock.ts';
import { UsageError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context } from '../../engine/context.ts';
import { endsWhole, readHeader, readParts } from './archive.ts';
import { decryptPath } from './expiry.ts';
import { holdsBackup } from './file.ts';
import { findCompletion, liveBackups } from './queries.ts';

export type BackupState =
  | 'ok'
  | 'unfinished'
  | 'other_host'
  | 'missing'
  | 'unreadable'
  | 'damaged'
  | 'no_key'
  | 'journal_broken'
  | 'lacks_documents';

export interface Backup {
  id: string;
  path: string;
  createdAt: string;
  expiresAt: string;
  /** Only one that is `ok` is known to restore whole. */
  state: BackupState;
}

export function describeBackup(context: Context, row: BackupRow, state: BackupState): Backup {
  const { id, createdAt, expiresAt } = row;
  return { id, path: decryptPath(context, row), createdAt: isoTime(createdAt), expiresAt: isoTime(expiresAt), state };
}

/** Looks at all that a restore would need: both ends of each file and the journal's names, or with `verify`, every byte. */
export async function inspectBackups(context: Context, verify: boolean): Promise<Backup[]> {
  const rows = await context.store.read(liveBackups);
  const found = await pMap(rows, (row) => inspectFile(context, row, verify), { concurrency: 1 });
  // After the files, so that it is no older than any of them.
  const journal = found.some(({ journalHead }) => journalHead) ? await unbrokenEntries(context, verify) : [];
  return found.map(({ state, journalHead }, index) => {
    const isCutOff = journalHead !== undefined && !journal.includes(journalHead);
    return describeBackup(context, rows[index] as BackupRow, isCutOff ? 'journal_broken' : state);
  });
}

/** The newest entries, as far back as none is lost. */
async function unbrokenEntries({ store, journal }: Context, verify: boolean): Promise<string[]> {
  const names = await journal.upTo(await store.read((db) => getFact(db, 'journalHead')));
  if (!verify) return names;
  const sound = await pMap(names, async (name) => (await journal.read(name)) !== undefined, { concurrency: 8 });
  return names.slice(sound.lastIndexOf(false) + 1);
}

async function inspectFile(
  context: Context,
  row: BackupRow,
  verify: boolean,
): Promise<{ state: BackupState; journalHead?: string | undefined }> {
  const { store, keyring, worker } = context;
  const path = decryptPath(context, row);
  const completion = await store.read((db) => findCompletion(db, row.id));
  const isThere = await holdsBackup(path, row.id).catch(() => undefined);
  if (!isThere && !completion) return { state: 'unfinished' };
  if (!isThere && row.hostId !== worker.hostId) return { state: 'other_host' };
  if (!isThere) return { state: isThere === false ? 'missing' : 'unreadable' };

  const { key: wrapped, length } = await readHeader(path);
  try {
    const key = await keyring.master.unwrap(wrapped, 'backup');
    if (!(await endsWhole(path, length, key))) return { state: 'damaged' };
    let journalHead: string | undefined;
    for await (const part of readParts(path, length, key)) {
      if (part.kind === 'start') journalHead = part.journalHead;
      if (part.kind === 'rows' && part.table === 'facts')
        journalHead = part.rows.find(({ name }) => name === 'journalHead')?.value as string | undefined;
      if (journalHead && !verify) break;
    }
    return { state: completion?.reasonCode?.startsWith('missing:') ? 'lacks_documents' : 'ok', journalHead };
  } catch (error) {
    if (error instanceof UsageError) return { state: 'no_key' };
    if (error instanceof Refusal) return { state: 'damaged' };
    if ('syscall' in Object(error)) return { state: 'unreadable' };
    throw error;
  }
}
