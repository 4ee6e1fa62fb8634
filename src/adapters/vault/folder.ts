import {
  closeSync,
  createReadStream,
  createWriteStream,
  mkdirSync,
  openSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { inBatches } from '../../core/coalesce.ts';
import { codeOf, JobError } from '../../core/errors.ts';
import { type Blobs, PROBE } from './blobs.ts';
import { STORED_FRAME_BYTES } from './frames.ts';

const CAUSES: Record<string, string> = {
  ENOSPC: 'its volume is full',
  EDQUOT: 'its quota is used up',
  EROFS: 'its volume is read-only',
  EACCES: 'permission is denied',
  ENOENT: 'its folder is gone',
};

/** `name` is what an error calls the place. */
export function folderBlobs(folder: string, name = 'vault'): Blobs {
  let made: Promise<void> | undefined;

  // A removal is synced too, or a power cut could bring back a file that is on record as deleted.
  const syncFolder = inBatches<void>(() => sync(folder));

  function pathOf(id: string): string {
    made ??= mkdirSync(folder, { recursive: true, mode: 0o700 }) ? sync(join(folder, '..')) : Promise.resolve();
    return join(folder, id);
  }
  async function keep(id: string): Promise<void> {
    await Promise.all([sync(pathOf(id)), syncFolder(), made]);
  }
  return {
    location: folder,
    isRemote: false,
    async put(id, chunks) {
      await pipeline(chunks, createWriteStream(pathOf(id), { flags: 'wx', mode: 0o600, highWaterMark: 2 ** 20 }));
      await keep(id);
    },
    get: (id, start, end) => createReadStream(join(folder, id), { start, end: end - 1, highWaterMark: 2 ** 18 }),
    async has(id) {
      try {
        return Boolean(await stat(join(folder, id)));
      } catch (error) {
        if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return false;
        throw new JobError('unavailable', `The ${name} cannot be read (${codeOf(error)}). Check its volume.`, {
          cause: error,
        });
      }
    },
    async remove(id) {
      await rm(join(folder, id), { force: true });
      await syncFolder().catch(unlessMissing);
    },
    list: async () => (await readdir(folder).catch(unlessMissing)) ?? [],
    async check() {
      try {
        probe(pathOf(PROBE));
      } catch (error) {
        const cause = [CAUSES[codeOf(error)] ?? 'a write failed', `(${codeOf(error)})`].join(' ');
        throw new JobError('unavailable', `The ${name} cannot be written: ${cause}.`, { cause: error });
      }
    },
    async identify() {
      const { ino, birthtimeMs } = statSync(pathOf('.'));
      return `folder ${ino} ${birthtimeMs}`;
    },
    files: { pathOf, keep, using: (_ids, _signal, use) => use(), release: async () => {}, sweep: async () => {} },
  };
}

const unlessMissing = (error: unknown) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error));

/** An empty file would fit on a full volume. This one is unlinked first, so that a crash leaves no bytes. */
function probe(path: string): void {
  const fd = openSync(path, 'w', 0o600);
  try {
    rmSync(path, { force: true });
    writeFileSync(fd, Buffer.alloc(STORED_FRAME_BYTES));
  } finally {
    closeSync(fd);
  }
}

export async function sync(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}
