import { sql } from 'kysely';
import type { BackupRow } from '../../adapters/database/audit-schema.ts';
import { executeUnread } from '../../adapters/database/connection.ts';
import type { AuditEvent } from '../../adapters/database/events.ts';
import { setFact } from '../../adapters/database/facts.ts';
import type { EventRow } from '../../adapters/database/schema.ts';
import { insert, prepared, select } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';

/** What is known of a backup besides its row. It is kept among the facts, and is in neither backups nor the journal. */
interface BackupNote {
  /** The worker that writes the file. */
  maker?: string;
  /** Of the file's volume, when it was written. */
  mountDepth?: number;
  /** The event of a removal that is not in the log yet. */
  removal?: { tenant: string; actor: string; reasonCode: string };
}

const NOTE = 'backup:';
const RETIRED = 'retiredKey:';

async function factsUnder(db: Db, prefix: string): Promise<[string, string][]> {
  const facts = await db.selectFrom('facts').selectAll().where('name', 'like', `${prefix}%`).execute();
  return facts.map(({ name, value }) => [name.slice(prefix.length), value]);
}

/** By the backup's id. */
export async function readBackupNotes(db: Db): Promise<Map<string, BackupNote>> {
  return new Map((await factsUnder(db, NOTE)).map(([id, note]) => [id, JSON.parse(note)]));
}

export async function setBackupNote(db: Db, id: string, note: BackupNote | undefined): Promise<void> {
  const name = NOTE + id;
  await db.deleteFrom('facts').where('name', '=', name).execute();
  if (note) await insert(db, 'facts', [{ name, value: JSON.stringify(note) }]);
}

export async function isLiveBackup(db: Db, id: string): Promise<boolean> {
  return (await select(db, 'backups', { id }))[0]?.deletedAt === null;
}

/** The event that shows that a backup was written to its end: its own, or that of a restore which forgot its own. */
export async function findCompletion(db: Db, id: string): Promise<AuditEvent | undefined> {
  const operations = db.selectFrom('events').select('body').where('jobId', '=', '');
  const about = await operations.where('body', 'like', `%"subject":"${id}"%`).orderBy('sequence').execute();
  const events: AuditEvent[] = about.map(({ body }) => JSON.parse(body));
  return events.find(({ action }) => action === 'backed_up' || action === 'restored');
}

/** By an earlier master key's digest, a time from which nothing has been wrapped under it. */
export async function readRetirements(db: Db): Promise<Map<string, number>> {
  return new Map((await factsUnder(db, RETIRED)).map(([digest, time]) => [digest, Number(time)]));
}

export async function noteRetirement(db: Db, digest: string, time: number): Promise<void> {
  await db
    .insertInto('facts')
    .values({ name: RETIRED + digest, value: String(time) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** An embedded installation's host has no id. Its files must stay some host's, or nobody would delete them. */
export async function assignEmbeddedFiles(db: Db, hostId: string): Promise<void> {
  await db.updateTable('backups').set({ hostId }).where('hostId', '=', '').execute();
  await db.updateTable('copies').set({ hostId }).where('hostId', '=', '').where('layer', '=', 'export').execute();
}

/** Oldest first. */
export function liveBackups(db: Db): Promise<BackupRow[]> {
  return db.selectFrom('backups').selectAll().where('deletedAt', 'is', null).orderBy('createdAt').execute();
}

export function listQueue(db: Db, limit: number) {
  return db.selectFrom('journalQueue').selectAll().orderBy('sequence').limit(sql.lit(limit)).execute();
}

export function dequeue(db: Db, entries: { sequence: number }[]): Promise<void> {
  const sequences = entries.map(({ sequence }) => sequence);
  return executeUnread(db, db.deleteFrom('journalQueue').where('sequence', 'in', sequences).compile());
}

export const queuedIds = async (db: Db): Promise<string[]> =>
  (await db.selectFrom('journalQueue').select('id').execute()).map(({ id }) => id);

export async function endJournal(db: Db): Promise<void> {
  await setFact(db, 'journalHead', undefined);
  await db.deleteFrom('journalQueue').execute();
}

export async function isLogged(db: Db, { jobId, body }: EventRow): Promise<boolean> {
  const ofJob = db.selectFrom('events').where('jobId', jobId === null ? 'is' : '=', jobId);
  return (await ofJob.select('position').where('body', '=', body).executeTakeFirst()) !== undefined;
}

const headAndOldPeer = prepared((db, { now }: { now: number }) => {
  const head = db.selectFrom('facts').select('value').where('name', '=', sql.lit('journalHead'));
  const old = db.selectFrom('workers').select('id').where('queuesJournal', 'is', null);
  return db.selectNoFrom([head.as('head'), old.where('aliveUntil', '>', now).limit(sql.lit(1)).as('peer')]);
});

/** The journal's head, and the id of a live process of format version 1. */
export async function findHeadAndOldPeer(db: Db, now: number) {
  const [found] = (await db.executeQuery(headAndOldPeer(db, { now }))).rows;
  return { head: found?.head ?? null, peer: found?.peer ?? null };
}
