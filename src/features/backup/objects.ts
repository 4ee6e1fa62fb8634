import type { ObjectRow } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import { objectKey, openFrame, STORED_FRAME_BYTES, storedSize } from '../../adapters/vault/frames.ts';
import { inPieces } from '../../adapters/vault/vault.ts';
import { isOutage } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';

/**
 * Gives an object's frames as they are stored, each once it is authenticated. It ends early if the object is missing,
 * cut short or changed.
 */
export async function* soundFrames({ vault, keyring }: Context, db: Db, row: ObjectRow): AsyncGenerator<Buffer> {
  const [job] = await select(db, 'jobs', { id: row.jobId });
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
  const db = await context.store.read(async (db) => db);
  for await (const frame of soundFrames(context, db, row)) left -= frame.length;
  return left === 0;
}
