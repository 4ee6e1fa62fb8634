import { sql } from 'kysely';
import { executeUnread } from './connection.ts';
import type { Db } from './database.ts';
import type { WriteOptions } from './transaction.ts';

export type CounterName = 'outcomes' | 'retries' | 'rejections' | 'duplicates' | 'cleanup_failures' | 'alert_failures';
export type HistogramName = 'commit_time' | 'batch_time';

/** One figure of a metric. It is in the database because the process that is scraped is not the one that works. */
export interface MeasureRow {
  /** Empty for what concerns the installation. */
  tenant: string;
  name: CounterName | HistogramName | 'used_memory' | 'used_disk';
  /** A counter's label; a bucket's bound, or `sum`, which is in microseconds; the worker or host that uses the bytes. */
  label: string;
  value: number;
}

export type CounterIncrement = [tenant: string, name: CounterName, label: string];

export interface SampleRow {
  tenant: string;
  time: number;
  /** The sums of all samples so far. */
  deliveredInAll: number;
  rejectedInAll: number;
  /** JSON. */
  body: string;
}

export interface MonitoringTables {
  measures: MeasureRow;
  samples: SampleRow;
}

/** For a write of measures. */
export const MEASURING: WriteOptions = { locks: ['measures'], journal: 'never' };

const ROWS_A_STATEMENT = 200;

export async function putMeasures(db: Db, how: 'add' | 'set', rows: MeasureRow[]): Promise<void> {
  const value = how === 'add' ? sql<number>`"measures"."value" + excluded."value"` : sql<number>`excluded."value"`;
  for (let start = 0; start < rows.length; start += ROWS_A_STATEMENT) {
    const upsert = db
      .insertInto('measures')
      .values(rows.slice(start, start + ROWS_A_STATEMENT))
      .onConflict((conflict) => conflict.columns(['tenant', 'name', 'label']).doUpdateSet({ value }));
    await executeUnread(db, upsert.compile());
  }
}

export function listMeasures(db: Db, tenant: string): Promise<MeasureRow[]> {
  return db.selectFrom('measures').selectAll().where('tenant', '=', tenant).execute();
}

/** Forgets the bytes of the workers and hosts that hold no plaintext. */
export async function forgetIdle(db: Db): Promise<void> {
  for (const [name, holder] of [
    ['used_memory', 'workerId'],
    ['used_disk', 'hostId'],
  ] as const) {
    const busy = db.selectFrom('attempts').select(holder).where('purgedAt', 'is', null);
    await db.deleteFrom('measures').where('name', '=', name).where('label', 'not in', busy).execute();
  }
}

export function lastSample(db: Db, tenant: string): Promise<SampleRow | undefined> {
  const samples = db.selectFrom('samples').selectAll().where('tenant', '=', tenant);
  return samples.orderBy('time', 'desc').limit(1).executeTakeFirst();
}

export function samplesAfter(db: Db, tenant: string, time: number) {
  const samples = db.selectFrom('samples').select('body').where('tenant', '=', tenant);
  return samples.where('time', '>', time).orderBy('time').execute();
}
