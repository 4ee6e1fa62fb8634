import pMap from 'p-map';
import type { ObjectRow } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import { readPages } from '../../adapters/database/tables.ts';
import { storedSize } from '../../adapters/vault/frames.ts';
import type { Context } from '../../engine/context.ts';
import { isStored } from '../../engine/queries/objects.ts';
import type { Part } from './archive.ts';
import { isSound } from './objects.ts';

export interface MissingObject {
  jobId: string;
  objectId: string;
  role: ObjectRow['role'];
}

/** Retention goes on during a restore, so a row is read again before it is acted on. */
const findStored = async ({ store }: Context, id: string) =>
  (await store.read((db) => select(db, 'objects', { id }))).find(isStored);

/** Puts back what the vault lacks or has damaged. Gives their number, and the ids of all that it saw to be sound. */
export async function restoreObjects(context: Context, read: () => AsyncGenerator<Part>) {
  const { blobs } = context.vault;
  const parts = read();
  async function* bytes(): AsyncGenerator<Buffer> {
    for (let { value } = await parts.next(); value?.kind === 'bytes'; { value } = await parts.next()) yield value.bytes;
  }
  const sound = new Set<string>();
  let lengths: Map<string, number> | undefined;
  let objects = 0;
  for await (const part of parts) {
    const row = part.kind === 'object' ? await findStored(context, part.id) : undefined;
    if (!row) continue;
    if (await isSound(context, row)) {
      sound.add(row.id);
      continue;
    }
    // Most of a damaged object may still be read, so it gives way only to a whole one.
    const wasThere = await blobs.has(row.id);
    if (wasThere) {
      lengths ??= await measureObjects(read());
      if (lengths.get(row.id) !== storedSize(row.size ?? 0)) continue;
    }
    await blobs.remove(row.id);
    await blobs.put(row.id, bytes());
    const isWanted = await findStored(context, row.id);
    if (isWanted && (await isSound(context, row))) {
      sound.add(row.id);
      objects++;
    } else if (!isWanted || !wasThere) await blobs.remove(row.id);
  }
  return { objects, sound };
}

async function measureObjects(parts: AsyncIterable<Part>): Promise<Map<string, number>> {
  const lengths = new Map<string, number>();
  let id = '';
  for await (const part of parts) {
    if (part.kind === 'object') id = part.id;
    if (part.kind === 'bytes') lengths.set(id, (lengths.get(id) ?? 0) + part.bytes.length);
  }
  return lengths;
}

export async function findMissing(context: Context, sound: Set<string>): Promise<MissingObject[]> {
  const missing: MissingObject[] = [];
  async function check(row: ObjectRow): Promise<MissingObject[]> {
    const { id, jobId, role } = row;
    const isMissing = !sound.has(id) && !(await isSound(context, row)) && (await findStored(context, id));
    return isMissing ? [{ jobId, objectId: id, role }] : [];
  }
  for await (const page of await context.store.read(async (db) => readPages(db, 'objects')))
    missing.push(...(await pMap((page as unknown as ObjectRow[]).filter(isStored), check, { concurrency: 8 })).flat());
  return missing;
}
