import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';

const MEGABYTES = 4;
const asRoot = process.getuid() === 0;
const mounting = (folder, then) => [
  asRoot ? '-m' : '-Urm',
  'sh',
  '-c',
  `mount -t tmpfs -o size=${MEGABYTES}m,mode=700 tmpfs "$0" && ${then}`,
  folder,
];
const mayMount = spawnSync('unshare', mounting(tmpdir(), 'true')).status === 0;
export const withVolume = (name, ...rest) =>
  mayMount ? test(name, ...rest) : test.skip(`${name} (needs the right to mount a tmpfs with unshare)`, ...rest);

/** A small volume on `at(name)`. Only what runs under `wrapper` sees it, and it ends with the test. */
export async function volumeOn(at, name) {
  mkdirSync(at(name), { recursive: true, mode: 0o700 });
  const holder = spawn('unshare', mounting(at(name), 'echo && exec cat'));
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const inside = `/proc/${holder.pid}/root${at(name)}`;
  return {
    wrapper: [
      'nsenter',
      `--target=${holder.pid}`,
      '--mount',
      `--wd=${at()}`,
      ...(asRoot ? [] : ['--user', '--preserve-credentials']),
    ],
    inside,
    fill: () =>
      expect(() => writeFileSync(`${inside}/filler`, Buffer.alloc(MEGABYTES * 2 ** 20 + 1))).toThrow('ENOSPC'),
    free: () => rmSync(`${inside}/filler`, { force: true }),
    /** Puts its files where the checker looks. */
    reveal: () => cpSync(inside, at(name), { recursive: true }),
  };
}
