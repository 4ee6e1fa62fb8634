import pMap from 'p-map';
import type { ObjectRow } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import { readPages } from '../../adapters/database/tables.ts';
import type { Chunks } from '../../adapters/vault/blobs.ts';
import { storedSize } from '../../adapters/vault/frames.ts';
import type { Context } from '../../engine/context.ts';
import { isStored } from '../../engine/queries/objects.ts';
import type { Part } from './archive.ts';
import { isSound, OBJECTS_AT_ONCE, SMALL } from './objects.ts';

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
  const sound = new Set<string>();
  let lengths: Promise<Map<string, number>> | undefined;
  let objects = 0;
  async function restore({ id, bytes }: BackedUpObject): Promise<void> {
    const row = await findStored(context, id);
    if (!row) return;
    if (await isSound(context, row)) return void sound.add(id);
    // Most of a damaged object may still be read, so it gives way only to a whole one.
    const wasThere = await blobs.has(id);
    if (wasThere) {
      lengths ??= measureObjects(read());
      if ((await lengths).get(id) !== storedSize(row.size ?? 0)) return;
    }
    await blobs.remove(id);
    await blobs.put(id, bytes);
    const isWanted = await findStored(context, id);
    if (isWanted && (await isSound(context, row))) {
      sound.add(id);
      objects++;
    } else if (!isWanted || !wasThere) await blobs.remove(id);
  }
  await pMap(smallObjectsIn(read(), restore), restore, { concurrency: OBJECTS_AT_ONCE });
  return { objects, sound };
}

type BackedUpObject = { id: string; bytes: Chunks };

/** A large one cannot wait in memory, so it goes to `onLarge` as it is read. */
async function* smallObjectsIn(
  parts: AsyncGenerator<Part>,
  onLarge: (object: BackedUpObject) => Promise<void>,
): AsyncGenerator<BackedUpObject> {
  async function* rest(first: Buffer[]): AsyncGenerator<Buffer> {
    yield* first;
    for (let { value } = await parts.next(); value?.kind === 'bytes'; { value } = await parts.next()) yield value.bytes;
  }
  let object: { id: string; bytes: Buffer[]; size: number } | undefined;
  for await (const part of parts) {
    if (part.kind === 'object') object = { id: part.id, bytes: [], size: 0 };
    if (part.kind === 'objectEnd' && object) yield object;
    if (part.kind !== 'bytes' || !object) continue;
    object.bytes.push(part.bytes);
    object.size += part.bytes.length;
    if (object.size <= SMALL) continue;
    await onLarge({ id: object.id, bytes: rest(object.bytes) });
    object = undefined;
  }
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
    missing.push(
      ...(
        await pMap((page as unknown as ObjectRow[]).filter(isStored), check, { concurrency: OBJECTS_AT_ONCE })
      ).flat(),
    );
  return missing;
}
