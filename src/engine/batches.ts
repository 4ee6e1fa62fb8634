import type { Job } from '../adapters/database/schema.ts';
import { type Scoped, scopeOf } from '../adapters/database/scope.ts';
import type { BatchItemRow, BatchRow } from '../adapters/database/service-schema.ts';
import { insert, select } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import { putJournalled } from '../adapters/database/tables.ts';
import type { Batch, BatchDocument } from '../core/api/resources.ts';
import { isoTime } from '../core/clock.ts';
import { Refusal } from '../core/refusal.ts';
import type { Context } from './context.ts';
import { decryptReason } from './details.ts';
import { batchesBefore, batchItemsByFailure, batchItemsFrom, batchTally } from './queries/batches.ts';
import { expandId, findJob, isDeleted } from './queries/jobs.ts';

/** Puts `results` in a batch from the position `first` on. With `mayExist`, each replaces the item at its position. */
export async function addToBatch(
  { keyring }: Context,
  tx: Transaction,
  { batchId, first, names }: { batchId: string; first: number; names: string[] },
  results: { job: Job; outcome: BatchItemRow['outcome'] }[],
  mayExist = false,
) {
  const rows = results.map(({ job, outcome }, index) => ({
    batchId,
    ...scopeOf(job.tenant),
    position: first + index,
    jobId: job.id,
    name: keyring.jobKey(job).encrypt(isDeleted(job, 'artifacts') ? '' : (names[index] ?? '')),
    outcome,
  }));
  if (!mayExist) return insert(tx.db, 'batchItems', rows);
  for (const row of rows) await putJournalled(tx, 'batchItems', row);
}

/** Gives `job` the places in batches of the rejected job that it repeats, if they have the same inputs. */
export async function mendBatches({ keyring }: Context, tx: Transaction, job: Job): Promise<void> {
  const rejected = job.previousJobId && (await findJob(tx.db, job.previousJobId));
  if (!rejected || rejected.inputSha256 !== job.inputSha256) return;
  for (const item of await select(tx.db, 'batchItems', { jobId: rejected.id })) {
    if (item.outcome === 'conflict') continue;
    const name = keyring.jobKey(job).encrypt(keyring.jobKey(rejected).decrypt(item.name));
    await putJournalled(tx, 'batchItems', { ...item, jobId: job.id, name });
  }
}

/** The batch itself comes to exist after its items, so one that is cut off is simply sent again. */
export async function createBatch(tx: Transaction, tenant: string, batch: Omit<BatchRow, keyof Scoped>): Promise<void> {
  await putJournalled(tx, 'batches', { ...batch, ...scopeOf(tenant) });
  // An item that was only replayed has left no event to bring it into the journal.
  for (const outcome of ['replayed', 'conflict']) tx.journalRows.push(['batchItems', { batchId: batch.id, outcome }]);
}

export async function getBatch({ store }: Context, tenant: string, id: string): Promise<BatchRow> {
  const [batch] = await store.read(async (db) =>
    select(db, 'batches', { tenant, id: await expandId(db, 'batches', tenant, id) }),
  );
  if (!batch) throw new Refusal('No batch has that id.', 'not_found');
  return batch;
}

export async function describeBatch({ store }: Context, { id, size, createdAt }: BatchRow): Promise<Batch> {
  const tally = await store.read((db) => batchTally(db, id));
  const countOf = (wanted: string) =>
    tally
      .filter(({ outcome, state }) => (outcome === 'conflict' ? 'rejected' : state) === wanted)
      .reduce((sum, { count }) => sum + Number(count), 0);
  const [delivered, rejected] = [countOf('delivered'), countOf('rejected')];
  const open = size - delivered - rejected;
  const last = Math.max(createdAt, ...tally.map(({ finishedAt }) => Number(finishedAt)));
  return {
    id,
    createdAt: isoTime(createdAt),
    finishedAt: open === 0 ? isoTime(last) : null,
    total: size,
    delivered,
    rejected,
    open,
  };
}

const REMEMBERED = 1000;

/** Like `describeBatch`, for a caller that asks again and again. A tally reads every job, and only a rejected one can be mended. */
export function progressTracker(context: Context): (row: BatchRow) => Promise<Batch> {
  const finished = new Map<string, Batch>();
  return async (row) => {
    const batch = finished.get(row.id) ?? (await describeBatch(context, row));
    if (finished.size >= REMEMBERED) finished.clear();
    if (batch.delivered === batch.total) finished.set(row.id, batch);
    return batch;
  };
}

export async function listBatchDocuments(
  { store, keyring }: Context,
  batch: BatchRow,
  from: number,
  limit: number,
  order: 'upload' | 'failures' = 'upload',
): Promise<BatchDocument[]> {
  const read = order === 'failures' ? batchItemsByFailure : batchItemsFrom;
  const items = await store.read((db) => read(db, batch.id, from, limit));
  return items.map(({ outcome, name: encrypted, ...job }) => {
    const named = { name: keyring.jobKey(job).decrypt(encrypted), jobId: job.id, replayed: outcome === 'replayed' };
    const { state, errorClass, resultSha256 } = job;
    if (outcome !== 'conflict')
      return { ...named, state, errorClass, reason: decryptReason(keyring, job), resultSha256 };
    const reason = `Its key belongs to job ${job.id}, which has other content or signing options.`;
    return { ...named, state: 'rejected', errorClass: 'key_conflict', reason, resultSha256: null };
  });
}

/** Newest first. */
export async function* listBatches(context: Context, tenant: string): AsyncGenerator<Batch> {
  for (let rows: BatchRow[] = []; ; ) {
    const before = rows.at(-1)?.id;
    rows = await context.store.read((db) => batchesBefore(db, tenant, before, 100));
    if (rows.length === 0) return;
    for (const row of rows) yield await describeBatch(context, row);
  }
}
