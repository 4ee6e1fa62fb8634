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
  const countOf = (isWanted: (row: (typeof tally)[number]) => boolean) =>
    tally.filter(isWanted).reduce((sum, { count }) => sum + Number(count), 0);
  const delivered = countOf(({ standing, state }) => state === 'delivered' && standing !== 'rejected');
  const rejected = countOf(({ standing, state }) => state === 'rejected' || standing === 'rejected');
  const withdrawn = countOf(({ standing }) => standing === 'withdrawn');
  const unresolved = countOf(({ standing }) => standing === 'rejected');
  const open = size - delivered - rejected;
  const last = Math.max(createdAt, ...tally.map(({ finishedAt }) => Number(finishedAt)));
  const times = { createdAt: isoTime(createdAt), finishedAt: open === 0 ? isoTime(last) : null };
  return { id, ...times, total: size, delivered, rejected, withdrawn, unresolved, open };
}

const REMEMBERED = 1000;
/** A smaller batch is counted in a moment. */
const LARGE = 1000;
const FRESH = 30_000;

/** Like `describeBatch`, for a list that is asked for again and again. A tally reads every job, and a large batch that has ended seldom changes. */
export function progressTracker(context: Context): (row: BatchRow) => Promise<Batch> {
  const ended = new Map<string, { batch: Batch; until: number }>();
  return async (row) => {
    const [known, now] = [ended.get(row.id), context.clock.now()];
    if (known && known.until > now) return known.batch;
    const batch = await describeBatch(context, row);
    if (ended.size >= REMEMBERED) ended.clear();
    if (batch.delivered === batch.total && batch.total >= LARGE) ended.set(row.id, { batch, until: now + FRESH });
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
    const named = { name: keyring.jobKey(job).decrypt(name), jobId: job.id, replayed: outcome === 'replayed' };
    if (outcome === 'conflict') return { ...named, ...conflictWith(job.id) };
    const { state, errorClass, resultSha256 } = job;
    const since = {
      reachedSince: standing === 'reached',
      withdrawnAt: isoOrNull(job.withdrawnAt),
      deleted: isDeleted(job, 'artifacts'),
    };
    return { ...named, state, errorClass, reason: decryptReason(keyring, job), resultSha256, ...since };
  });
}

const conflictWith = (jobId: string): Omit<BatchDocument, 'name' | 'jobId' | 'replayed'> => ({
  state: 'rejected',
  errorClass: 'key_conflict',
  reason: `Its key belongs to job ${jobId}, which has other content or signing options.`,
  resultSha256: null,
  reachedSince: false,
  withdrawnAt: null,
  deleted: false,
});

/** Newest first. */
export async function* listBatches(context: Context, tenant: string): AsyncGenerator<Batch> {
  for (let rows: BatchRow[] = []; ; ) {
    const before = rows.at(-1)?.id;
    rows = await context.store.read((db) => batchesBefore(db, tenant, before, 100));
    if (rows.length === 0) return;
    for (const row of rows) yield await describeBatch(context, row);
  }
}
