import { pMapIterable } from 'p-map';
import type { Job, ObjectRow } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { readPages } from '../../adapters/database/tables.ts';
import { objectKey, openFrame, STORED_FRAME_BYTES, storedSize } from '../../adapters/vault/frames.ts';
import { inPieces } from '../../adapters/vault/vault.ts';
import { isOutage } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { findJob } from '../../engine/queries/jobs.ts';
import { isStored } from '../../engine/queries/objects.ts';

/** Objects up to this size are held in memory, so that many can be on their way at once. */
export const SMALL = 2 ** 20;
export const OBJECTS_AT_ONCE = 32;

/**
 * Gives an object's frames as they are stored, each once it is authenticated. It ends early if the object is missing,
 * cut short or changed.
 */
async function* soundFrames({ vault, keyring }: Context, row: ObjectRow, job?: Job): AsyncGenerator<Buffer> {
  const wrapped = job?.[row.role === 'input' ? 'workingKey' : 'artifactKey'];
  const key = job && wrapped ? objectKey(keyring.jobKey(job, wrapped).bytes, row.id) : undefined;
  let index = 0;
  try {
    for await (const frame of inPieces(vault.blobs.get(row.id, 0, storedSize(row.size ?? 0)), STORED_FRAME_BYTES)) {
      if (key) openFrame(key, index++, frame).fill(0);
      yield frame;
    }
  } catch (error) {
    if (isOutage(error)) throw error;
  }
}

export async function isSound(context: Context, row: ObjectRow): Promise<boolean> {
  let left = storedSize(row.size ?? 0);
  const job = await context.store.read((db) => findJob(db, row.jobId));
  for await (const frame of soundFrames(context, row, job)) left -= frame.length;
  return left === 0;
}

/** Each object that the vault must have, with its sound frames. */
export async function* readStored(context: Context, db: Db) {
  for await (const page of readPages(db, 'objects')) {
    const rows = (page as unknown as ObjectRow[]).filter(isStored);
    if (rows.length === 0) continue;
    const ids = rows.map(({ jobId }) => jobId);
    const jobs = await db.selectFrom('jobs').selectAll().where('id', 'in', ids).execute();
    const jobsById = new Map(jobs.map((job) => [job.id, job]));
    async function fetch(row: ObjectRow): Promise<{ row: ObjectRow; frames: Buffer[] | AsyncIterable<Buffer> }> {
      const frames = soundFrames(context, row, jobsById.get(row.jobId));
      if ((row.size ?? 0) > SMALL) return { row, frames };
      const held = [];
      for await (const frame of frames) held.push(Buffer.from(frame));
      return { row, frames: held };
    }
    yield* pMapIterable(rows, fetch, { concurrency: OBJECTS_AT_ONCE });
  }
}
