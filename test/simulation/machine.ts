// What the product gets in place of the operating system. build.js puts these in its way.
import { basename, dirname } from 'node:path';
import { handOver } from './edges.ts';
import { world } from './world.ts';

const systemError = (code) => Object.assign(new Error(code), { code });

export const globals = {
  random: () => world.random(),
  now: () => world?.now ?? 0,
  setImmediate: (callback) => world.after(0, 'turn', callback),
  fenced: (to) => world.count(to === 'committed' ? 'stale commit fenced' : 'stale write fenced'),
  handOver,
  same: (value) => value,
  direct(execute, Kysely, config) {
    const db = new Kysely(config);
    db.getExecutor().executeQuery = execute;
    return db;
  },
  get pid() {
    return world.current.pid;
  },
  kill(pid) {
    if (!world.processes[pid].isDead) return;
    world.count('death proved');
    throw systemError('ESRCH');
  },
};

/** Like a UUID of version 7, it rises with time. */
export const v7 = () => `id-${String(world.ids++).padStart(4, '0')}`;
export const v4 = () => v7();

export const hostname = () => world.current.host.id;
/** Names the kernel, whose processes can prove one another dead. */
export const readFileSync = () => world.current.kernel;
export const readlinkSync = () => '';

/** A host's job directories. */
export class Disk {
  readonly directories = new Map();
  readonly path = '/work';
  paths = () => [...this.directories.keys()];
  prepare = () => {};
  volume = () => ({ capacity: 2 ** 30, available: 2 ** 30 });

  get root() {
    return {
      ...this,
      newDirectory: () => `${this.path}/job-${v7()}`,
      directories: this.paths,
      abandoned: () => [],
    };
  }

  plaintext(): string[] {
    return [...this.directories].filter(([, { file }]) => file?.hasPlaintext).map(([path]) => path);
  }
}

async function call(name, path, effect) {
  await world.wait(`${name} ${basename(path)}`, 2);
  const result = effect(world.current.host.disk.directories);
  await world.wait(`${name} returns`, 1);
  return result;
}

export const mkdir = (path) =>
  call('mkdir', path, (directories) => {
    if (world.strikes('disk full')) throw systemError('ENOSPC');
    directories.set(path, {});
  });

/** The descriptor is the file itself, so that what is written after an unlink is at no path. */
export const open = (path) =>
  call('open', path, (directories) => {
    if (path.startsWith('/vault/')) return { fd: world.current.spool.set(path, {}).get(path), close: async () => {} };
    const directory = directories.get(dirname(path));
    if (!directory) throw systemError('ENOENT');
    directory.file = { hasPlaintext: false };
    return { fd: directory.file, close: async () => {} };
  });

export const rm = (path) =>
  call('rm', path, (directories) => {
    if (directories.has(path) && world.strikes('purge denied')) throw systemError('EACCES');
    directories.delete(path);
  });

export const lstat = (path) =>
  call('lstat', path, (directories) => {
    if (!directories.has(path)) throw systemError('ENOENT');
  });

function unused(): never {
  throw new Error('The simulation exports no file.');
}

export { unused as rename, unused as writeFile };
