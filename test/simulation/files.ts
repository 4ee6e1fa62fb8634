// What backups and restores get in place of files, streams and the data directory. build.js puts these in their way.
import { master } from './edges.ts';
import { world } from './world.ts';

const missing = () => Object.assign(new Error('ENOENT'), { code: 'ENOENT', syscall: 'open' });
const bytesAt = (path) => world.files.get(path)?.bytes ?? Promise.reject(missing());

export const existsSync = (path) => world.files.has(path);
export const statIfThere = (path) => (path === '/backups' ? {} : world.files.get(path));
export const stat = async (path) => ({ size: (await bytesAt(path)).length });
export const mountDepthOf = () => 0;
export const sync = () => world.wait('sync');
export const rm = (path) => world.wait('rm').then(() => world.files.delete(path));

export function renameSync(from, to) {
  if (!world.files.has(from)) throw missing();
  world.files.set(to, world.files.get(from)).delete(from);
}

export async function open(path) {
  const bytes = await bytesAt(path);
  return { read: async (buffer) => bytes.copy(buffer) && { buffer }, close: async () => {} };
}

export async function* createReadStream(path, { start }) {
  yield (await bytesAt(path)).subarray(start);
}

export function createWriteStream(path) {
  return world.files.set(path, { bytes: Buffer.alloc(0), mtimeMs: world.now }).get(path);
}

export async function pipeline(chunks, file) {
  for await (const chunk of chunks) {
    await world.wait('write');
    if (world.strikes('disk full')) throw Object.assign(new Error('ENOSPC'), { code: 'ENOSPC', syscall: 'write' });
    file.bytes = Buffer.concat([file.bytes, chunk]);
  }
}

export async function buffer(chunks) {
  const parts = [];
  for await (const chunk of chunks) parts.push(Buffer.from(chunk));
  return Buffer.concat(parts);
}
export const text = async (chunks) => String(await buffer(chunks));

export const loadConfig = ({ settings }) => ({ data: '', settings });
export const prepareDataDirectory = () => {};
export const loadHostId = () => world.current.host.id;
export const ADAPTERS = { openStore: () => world.current.openStore() };
export const openJournal = async () => world.current.journalBlobs;
export const openMaster = () => master;
