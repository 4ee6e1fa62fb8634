import type { Job } from '../adapters/database/schema.ts';
import { type Scoped, scopeOf } from '../adapters/database/scope.ts';
import type { BatchItemRow, BatchRow } from '../adapters/database/service-schema.ts';
import { insert, select } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import { putRows } from '../adapters/database/tables.ts';
import { Refusal } from '../core/refusal.ts';
import type { Context } from './context.ts';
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
  await putRows(tx.db, 'batchItems', rows);
}

/** Gives `job` the places in batches of the rejected job that it repeats, if they have the same inputs. */
export async function mendBatches({ keyring }: Context, tx: Transaction, job: Job): Promise<void> {
  const rejected = job.previousJobId && (await findJob(tx.db, job.previousJobId));
  if (!rejected || rejected.inputSha256 !== job.inputSha256) return;
  for (const item of await select(tx.db, 'batchItems', { jobId: rejected.id })) {
    if (item.outcome === 'conflict') continue;
    const name = keyring.jobKey(job).encrypt(keyring.jobKey(rejected).decrypt(item.name));
    await putRows(tx.db, 'batchItems', [{ ...item, jobId: job.id, name }]);
  }
}

/** The batch itself comes to exist after its items, so one that is cut off is simply sent again. */
export async function createBatch(tx: Transaction, tenant: string, batch: Omit<BatchRow, keyof Scoped>): Promise<void> {
  await putRows(tx.db, 'batches', [{ ...batch, ...scopeOf(tenant) }]);
}

export async function getBatch({ store }: Context, tenant: string, id: string): Promise<BatchRow> {
  const [batch] = await store.read(async (db) =>
    select(db, 'batches', { tenant, id: await expandId(db, 'batches', tenant, id) }),
  );
  if (!batch) throw new Refusal('No batch has that id.', 'not_found');
  return batch;
}
