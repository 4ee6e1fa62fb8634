import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { sql } from 'kysely';
import type { Database } from './database.ts';
import type { Tables } from './schema.ts';
import { insert } from './statements.ts';
import type { Db } from './store.ts';

export type Table = Exclude<keyof Tables, 'migrations' | 'facts' | 'sessions' | 'journalQueue'>;
export type Row = Record<string, unknown>;

/** Each table of records with its primary key, after those that it refers to. */
export const KEYS: { [Name in Table]: (keyof Tables[Name])[] } = {
  keys: ['purpose', 'generation'],
  workers: ['id'],
  jobs: ['id'],
  attempts: ['id'],
  quarantines: ['attemptId'],
  signerCalls: ['jobId', 'attempt'],
  documentSignerCalls: ['jobId', 'attempt', 'position'],
  signatures: ['jobId'],
  objects: ['id'],
  outputs: ['jobId'],
  terms: ['jobId', 'digest'],
  templates: ['tenant', 'name', 'version'],
  events: ['sequence'],
  tokens: ['id'],
  grants: ['id'],
  requestKeys: ['digest'],
  batches: ['id'],
  batchItems: ['batchId', 'position'],
  endpoints: ['id'],
  deliveries: ['id'],
  callbacks: ['idDigest'],
  links: ['id'],
  mailboxes: ['id'],
  tiles: ['tenant', 'level', 'place'],
  logs: ['tenant'],
  policies: ['tenant', 'name', 'version'],
  layers: ['tenant', 'name'],
  holds: ['id'],
  copies: ['id'],
  backups: ['id'],
  snapshots: ['id'],
  measures: ['tenant', 'name', 'label'],
  samples: ['tenant', 'time'],
};
export const TABLES = Object.keys(KEYS) as Table[];

const PAGE = 512;

export async function* readPages(db: Db, table: Table): AsyncGenerator<Row[]> {
  const key: string[] = KEYS[table];
  const columns = sql.join(key.map((column) => sql.id(column)));
  for (let last: Row | undefined; ; ) {
    const query = db
      .selectFrom(table as 'jobs')
      .selectAll()
      .orderBy(columns)
      .limit(PAGE);
    const after = last && sql<boolean>`(${columns}) > (${sql.join(key.map((column) => last?.[column]))})`;
    const rows = (await (after ? query.where(after) : query).execute()) as unknown as Row[];
    if (rows.length === 0) return;
    yield rows;
    last = rows.at(-1);
  }
}

export const loadRows = (db: Db, table: Table, rows: Row[]): Promise<void> => insert(db, table, rows as never[]);

/** Inserts each row, or replaces the one with its key. No two may have the same key. */
export function putRows<Name extends Table>(db: Db, table: Name, rows: Tables[Name][]): Promise<void> {
  return insert(db, table, rows as never[], KEYS[table] as string[]);
}

export async function removeRow(db: Db, table: Table, key: Row): Promise<void> {
  await db
    .deleteFrom(table as 'jobs')
    .where((row) => row.and(key))
    .execute();
}

/** Makes new events follow those that were loaded. */
export async function resumeSequence(db: Db, kind: Database['kind']): Promise<void> {
  if (kind === 'postgres')
    await sql`select setval(pg_get_serial_sequence('events', 'sequence'), max("sequence")) from "events"`.execute(db);
}

/** A digest that does not depend on the rows' order, which collations differ on. */
export async function tallyTable(db: Db, table: Table): Promise<{ rows: number; digest: bigint }> {
  const tally = { rows: 0, digest: 0n };
  for await (const page of readPages(db, table)) {
    tally.rows += page.length;
    for (const row of page) tally.digest += BigInt(`0x${hash('sha256', canonicalize({ ...row }) ?? '')}`);
  }
  return tally;
}
