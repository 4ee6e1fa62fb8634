import { createReadStream, createWriteStream, mkdirSync, statSync } from 'node:fs';
import { open, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf } from '../lifecycle/errors.ts';
import { inBatches } from '../system/batches.ts';
import type { Blobs } from './blobs.ts';

export function folderBlobs(folder: string): Blobs {
  let made: Promise<void> | undefined;

  const syncFolder = inBatches<void>(() => sync(folder));

  function pathOf(id: string): string {
    made ??= mkdirSync(folder, { recursive: true, mode: 0o700 }) ? sync(join(folder, '..')) : Promise.resolve();
    return join(folder, id);
  }
  async function keep(id: string): Promise<void> {
    await Promise.all([sync(pathOf(id)), syncFolder(), made]);
  }
  return {
    async put(id, chunks) {
      await pipeline(chunks, createWriteStream(pathOf(id), { flags: 'wx', mode: 0o600, highWaterMark: 2 ** 20 }));
      await keep(id);
    },
    get: (id, start, end) => createReadStream(join(folder, id), { start, end: end - 1, highWaterMark: 2 ** 18 }),
    remove: (id) => rm(join(folder, id), { force: true }),
    list: () => readdir(folder).catch((error) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error))),
    async check() {
      const { ino, birthtimeMs } = statSync(pathOf('.'));
      return `folder ${ino} ${birthtimeMs}`;
    },
    files: { pathOf, keep, using: (_ids, _signal, use) => use(), release: async () => {}, sweep: async () => {} },
  };
}

export async function sync(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}
