import { type AuditEvent, removeEvents } from '../../adapters/database/events.ts';
import { setFact } from '../../adapters/database/facts.ts';
import { appendEvents } from '../../adapters/database/log.ts';
import type { EventRow } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import { putRows, type Row, TABLES, type Table } from '../../adapters/database/tables.ts';

/** What one transaction did: its events, and the rows that it may have changed, as it left them. */
export interface Changes {
  events: EventRow[];
  rows: Partial<Record<Table, Row[]>>;
}

const OF_A_JOB = [
  'attempts',
  'signerCalls',
  'documentSignerCalls',
  'signatures',
  'objects',
  'outputs',
  'terms',
  'grants',
  'batchItems',
  'deliveries',
  'links',
  'copies',
] as const;

const JOBS_A_QUERY = 1000;

export async function changesIn({ db, events, journalRows }: Transaction, workerId: string): Promise<Changes> {
  const rows: Changes['rows'] = {};
  async function add(table: Table, query: Promise<object[]>): Promise<void> {
    const found = (await query) as Row[];
    if (found.length > 0) rows[table] = [...(rows[table] ?? []), ...found];
  }
  const jobIds = [...new Set(events.map(({ jobId }) => jobId))];
  while (jobIds.length > 0) {
    const ids = jobIds.splice(0, JOBS_A_QUERY);
    await Promise.all([
      // A job gives up its key before another takes it.
      add(
        'jobs',
        db
          .selectFrom('jobs')
          .selectAll()
          .where('id', 'in', ids)
          .orderBy('heldKey', (by) => by.nullsFirst())
          .execute(),
      ),
      ...OF_A_JOB.map((table) => add(table, db.selectFrom(table).selectAll().where('jobId', 'in', ids).execute())),
    ]);
  }
  await add('workers', select(db, 'workers', { id: workerId }));
  await Promise.all(journalRows.map(([table, key]) => add(table, select(db, table, key))));
  return { events, rows };
}

/** The events get the positions that they had, so the log stays consistent with every checkpoint. */
export async function applyChanges(db: Db, { events, rows }: Changes): Promise<void> {
  for (const { id } of rows.jobs ?? []) await db.deleteFrom('outputs').where('jobId', '=', `${id}`).execute();
  for (const jobId of new Set(events.map((event) => event.jobId)))
    await db.deleteFrom('terms').where('jobId', '=', jobId).execute();
  for (const table of TABLES) await putRows(db, table, (rows[table] ?? []) as never[]);
  await appendEvents(db, events);
  for (const { jobId, body } of events) {
    const { action, subject, reasonCode, positions = [] }: AuditEvent = JSON.parse(body);
    await removeEvents(db, jobId, positions);
    // A restore that forgot something goes on from its backup, and so its journal looks whole.
    if (action === 'restored' && reasonCode === 'without_journal') await setFact(db, 'signingOff', 'restored');
    if (action === 'overridden' && subject === 'signing') await setFact(db, 'signingOff', undefined);
  }
}
