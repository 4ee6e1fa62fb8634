import { recordAction } from '../adapters/database/events.ts';
import type { Job } from '../adapters/database/schema.ts';
import { select, update } from '../adapters/database/statements.ts';
import type { Db, Transaction } from '../adapters/database/store.ts';
import { changed, type Input } from '../adapters/threads/input.ts';
import { chunksOfInput } from '../adapters/threads/input-chunks.ts';
import type { Original } from '../core/api/resources.ts';
import type { Context } from './context.ts';
import { decryptDetails, unwrapKey } from './details.ts';
import { getJob, isDeleted } from './queries/jobs.ts';
import { keepInputs, type Uploaded } from './queries/objects.ts';
import { Upload } from './upload.ts';

export type StoredOriginal = Original & { objectId: string | undefined };

const listKept = (db: Db, jobId: string) => select(db, 'objects', { jobId, role: 'input', state: 'kept' });

export async function listOriginals({ store, keyring }: Context, job: Job): Promise<StoredOriginal[]> {
  const objects = await store.read((db) => select(db, 'objects', { jobId: job.id, role: 'input' }));
  const stored = objects.filter(({ sha256 }) => sha256 !== null);
  // A packet's manifest goes with its artifacts, which a policy may delete before its inputs.
  const inputs =
    job.kind === 'seal'
      ? [{ id: 'original.pdf', sha256: job.inputSha256, size: job.inputSize }]
      : (decryptDetails(keyring, job).manifest ??
        stored.map(({ sha256, size }) => ({ id: `${sha256}`, sha256, size })));
  const copies = new Map(stored.map(({ sha256 }) => [sha256, undefined as string | undefined]));
  for (const { id, sha256, state } of stored) if (state === 'kept' && job.workingKey !== null) copies.set(sha256, id);
  return inputs.flatMap(({ id, sha256, size }) => {
    if (sha256 === null || size === null) return [];
    const objectId = copies.get(sha256);
    return { id, sha256, size, state: objectId ? 'kept' : copies.has(sha256) ? 'deleted' : 'not_kept', objectId };
  });
}

export function readOriginal(
  { vault, keyring }: Context,
  job: Job,
  stored: Pick<Uploaded, 'objectId' | 'size'>,
  start?: number,
  end?: number,
): AsyncGenerator<Buffer> {
  return vault.read(unwrapKey(keyring, job, 'workingKey').bytes, stored, start, end);
}

/**
 * Puts a local job's one input in the vault, where it is as an upload would be. It is safe to repeat, and to run in two
 * processes at once. Gives false if the job's inputs have been deleted, since nothing may bring those back.
 */
export async function keepOriginal(context: Context, jobId: string, input: Input): Promise<boolean> {
  const { store, keyring } = context;
  for (;;) {
    const [job, kept] = await store.read((db) => Promise.all([getJob(db, jobId), listKept(db, jobId)]));
    if (isDeleted(job, 'inputs')) return false;
    if (kept.length > 0) return true;
    const key = job.workingKey === null ? undefined : unwrapKey(keyring, job, 'workingKey').bytes;
    const upload = new Upload(context, job.tenant, key);
    try {
      const stored = await upload.take(chunksOfInput(input));
      if (stored.sha256 !== job.inputSha256) throw changed();
      if (await store.write((tx) => adopt(context, tx, jobId, upload, stored), { locks: [job] })) return true;
    } catch (error) {
      await upload.discard();
      throw error;
    }
    await upload.discard();
  }
}

/** False if the job has been given an original or another key, or has been erased, while the copy was made. */
async function adopt({ keyring, worker }: Context, tx: Transaction, id: string, { key }: Upload, stored: Uploaded) {
  const job = await getJob(tx.db, id);
  if (isDeleted(job, 'inputs') || (await listKept(tx.db, id)).length > 0) return false;
  if (job.workingKey !== null && !unwrapKey(keyring, job, 'workingKey').bytes.equals(key)) return false;
  await keepInputs(tx, id, [stored]);
  if (job.workingKey === null) await update(tx.db, 'jobs', { workingKey: keyring.newJobKey(id, key).wrapped }, { id });
  recordAction(tx, job, { action: 'original_kept', subject: stored.sha256 }, worker.author());
  return true;
}
