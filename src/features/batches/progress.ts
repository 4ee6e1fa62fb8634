import type { BatchRow } from '../../adapters/database/service-schema.ts';
import type { Batch, BatchDocument } from '../../core/api/resources.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { decryptReason } from '../../engine/details.ts';
import { batchesBefore } from '../../engine/queries/batches.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { batchItemsByFailure, batchItemsFrom, batchTally } from './queries.ts';

export async function describeBatch({ store }: Context, { id, size, createdAt }: BatchRow): Promise<Batch> {
  const tally = await store.read((db) => batchTally(db, id));
  const countOf = (wanted: string) => Number(tally.find(({ standing }) => standing === wanted)?.count ?? 0);
  const [delivered, reachedSince] = [countOf('delivered'), countOf('reached')];
  const rejected = countOf('rejected') + reachedSince;
  const open = size - delivered - rejected;
  const last = Math.max(createdAt, ...tally.map(({ finishedAt }) => Number(finishedAt)));
  const times = { createdAt: isoTime(createdAt), finishedAt: open === 0 ? isoTime(last) : null };
  return { id, ...times, total: size, delivered, rejected, reachedSince, open };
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
  return items.map(({ outcome, name, standing, ...job }) => {
    const common = {
      name: keyring.jobKey(job).decrypt(name),
      jobId: job.id,
      replayed: outcome === 'replayed',
      reachedSince: standing === 'reached',
      withdrawnAt: isoOrNull(job.withdrawnAt),
      deleted: isDeleted(job, 'artifacts'),
    };
    const { state, errorClass, resultSha256 } = job;
    if (outcome !== 'conflict')
      return { ...common, state, errorClass, reason: decryptReason(keyring, job), resultSha256 };
    const reason = `Its key belongs to job ${job.id}, which has other content or signing options.`;
    return { ...common, state: 'rejected', errorClass: 'key_conflict', reason, resultSha256: null };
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
