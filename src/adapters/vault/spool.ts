import { hash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, mkdirSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pMap from 'p-map';
import { unlessAborted } from '../../core/abort.ts';
import { statIfThere } from '../system/files.ts';
import { isProvablyDead, processSpace } from '../system/liveness.ts';
import type { BlobFiles, Blobs } from './blobs.ts';

type Remote = Pick<Blobs, 'put'> & { whole(id: string): AsyncIterable<Buffer> };

/** Local copies of remote objects, as encrypted as those are. No attempt needs one for longer than `lifetime`. */
export function spool(folder: string, lifetime: number, remote: Remote): BlobFiles {
  const space = processSpace();
  const ourSpace = space && hash('sha256', space).slice(0, 12);
  const owner = [ourSpace, process.pid, randomUUID().slice(0, 8)].join('.');
  const copies = new Map<string, { users: number; ready: Promise<void> }>();
  const kept = new Set<string>();
  const removals = new Map<string, Promise<void>>();

  function pathOf(id: string): string {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return join(folder, `${owner}.${id}`);
  }
  async function download(id: string): Promise<void> {
    await removals.get(id);
    if (!kept.has(id)) await pipeline(remote.whole(id), createWriteStream(pathOf(id), { mode: 0o600 }));
  }
  async function release(id: string): Promise<void> {
    if (copies.has(id)) return;
    kept.delete(id);
    const removal = rm(pathOf(id), { force: true }).catch(() => {});
    removals.set(id, removal);
    await removal;
    removals.delete(id);
  }
  async function giveBack(id: string): Promise<void> {
    const copy = copies.get(id);
    if (!copy || --copy.users > 0) return;
    await copy.ready.catch(() => {});
    if (copy.users === 0 && copies.delete(id)) await release(id);
  }

  return {
    pathOf,
    release,
    async keep(id, signal = new AbortController().signal) {
      await unlessAborted(signal, () =>
        remote.put(id, createReadStream(pathOf(id), { signal, highWaterMark: 2 ** 20 })),
      );
      kept.add(id);
    },
    async using(ids, signal, use) {
      const borrowed: string[] = [];
      function borrow(id: string): Promise<void> {
        signal.throwIfAborted();
        const copy = copies.get(id) ?? { users: 0, ready: download(id) };
        copies.set(id, copy);
        copy.users++;
        borrowed.push(id);
        return copy.ready;
      }
      try {
        await unlessAborted(signal, () => pMap(ids, borrow, { concurrency: 4 }));
        return await use();
      } finally {
        // A download that hangs must not hold up the purge.
        const given = Promise.all(borrowed.map(giveBack));
        if (!signal.aborted) await given;
      }
    },
    async sweep() {
      for (const name of await readdir(folder).catch(() => [])) {
        const [theirSpace = '', pid] = name.split('.');
        const isStale = (statIfThere(join(folder, name))?.mtimeMs ?? 0) < Date.now() - lifetime;
        if (isStale || isProvablyDead({ processSpace: theirSpace, pid: Number(pid) }, ourSpace))
          await rm(join(folder, name), { force: true });
      }
    },
  };
}
