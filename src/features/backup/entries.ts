import { type AuditEvent, removeEvents } from '../../adapters/database/events.ts';
import { setFact } from '../../adapters/database/facts.ts';
import { appendEvents } from '../../adapters/database/log.ts';
import { isWholeJob, RowChanges, type RowsByTable } from '../../adapters/database/row-changes.ts';
import type { EventRow } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db, Store } from '../../adapters/database/store.ts';
import { putRows, type Row, removeRow, TABLES } from '../../adapters/database/tables.ts';
import { isLogged } from './queries.ts';

/** What one transaction did: its events, the rows that it changed as it left them, and the keys of those that it removed. */
export interface Entry {
  /** Only one that waited in the queue has these two. See `QueuedEntry`. */
  id?: string;
  after?: string;
  events: EventRow[];
  rows: RowsByTable;
  removed: RowsByTable;
}

/** A file of format version 1 is one entry, with all rows of each job that it touched. */
export function parseEntries(json: string): Entry[] {
  const parsed: Entry[] | Omit<Entry, 'removed'> = JSON.parse(json);
  if (Array.isArray(parsed)) return parsed;
  const { jobs = [], outputs = [] } = parsed.rows;
  const kept = new Set(outputs.map(({ jobId }) => jobId));
  return [{ ...parsed, removed: { outputs: jobs.flatMap(({ id }) => (kept.has(id) ? [] : { jobId: id })) } }];
}

/** A backup of format version 1 does not say which entries it has that were still queued. Their events tell. */
export async function* unlessLogged(db: Db, head: string, entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
  for await (const entry of entries) {
    const [first] = entry.events;
    const mayBeLogged = first && entry.after !== undefined && entry.after <= head;
    if (!mayBeLogged || !(await isLogged(db, first))) yield entry;
  }
}

/** Rows and events, beyond which entries are written before more are read. */
const AT_ONCE = 5000;

/** Writes only what each row came to. The events get the positions that they had, so every checkpoint still holds. */
export async function applyEntries(db: Db, kind: Store['kind'], entries: AsyncIterable<Entry>): Promise<number> {
  let [count, changes, events] = [0, new RowChanges(), [] as EventRow[]];
  for await (const entry of entries) {
    for (const table of TABLES) {
      for (const key of entry.removed[table] ?? []) changes.note(table, key, true);
      for (const row of entry.rows[table] ?? []) changes.note(table, row);
    }
    for (const event of entry.events) events.push(event);
    count++;
    if (changes.size + events.length < AT_ONCE) continue;
    await apply(db, kind, changes, events);
    [changes, events] = [new RowChanges(), []];
  }
  await apply(db, kind, changes, events);
  return count;
}

async function apply(db: Db, kind: Store['kind'], changes: RowChanges, events: EventRow[]): Promise<void> {
  const [rows, removed] = [changes.list('rows'), changes.list('removed')];
  for (const table of TABLES) await Promise.all((removed[table] ?? []).map((key) => removeRow(db, table, key)));
  // A job gives up its key before another takes it.
  const patches = rows.jobs?.filter((row) => !isWholeJob(row)) ?? [];
  await Promise.all(patches.map(({ id, ...patch }) => update(db, 'jobs', patch, { id: `${id}` })));
  rows.jobs =
    rows.jobs?.filter(isWholeJob).sort((a, b) => Number(a.heldKey !== null) - Number(b.heldKey !== null)) ?? [];
  for (const table of TABLES)
    for (const alike of byColumns(rows[table] ?? [])) await putRows(db, table, alike as never[]);
  await appendEvents(db, kind, events);
  for (const { jobId, body } of events) {
    const { action, subject, reasonCode, positions = [] }: AuditEvent = JSON.parse(body);
    await removeEvents(db, jobId, positions);
    // A restore that forgot something goes on from its backup, and so its journal looks whole.
    if (action === 'restored' && reasonCode === 'without_journal') await setFact(db, 'signingOff', 'restored');
    if (action === 'overridden' && subject === 'signing') await setFact(db, 'signingOff', undefined);
  }
}

/** Runs of neighbours that have the same columns, and so can share a statement. */
function byColumns(rows: Row[]): Row[][] {
  const runs: Row[][] = [];
  let last = '';
  for (const row of rows) {
    const columns = Object.keys(row).sort().join();
    if (columns !== last) runs.push([]);
    runs.at(-1)?.push(row);
    last = columns;
  }
  return runs;
}
