import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { filesIn } from '../support/folders.ts';
import { check } from './checker.ts';
import { installation } from './puppeteer.ts';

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
const withVolume = (name, ...rest) =>
  mayMount ? test(name, ...rest) : test.skip(`${name} (needs the right to mount a tmpfs with unshare)`, ...rest);

/** A small volume on `at(name)`. Only what runs under `wrapper` sees it, and it ends with the test. */
async function volumeOn(at, name) {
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

const onlyOnce = (act) => {
  const acts = [act];
  return (...given) => acts.pop()?.(...given);
};

withVolume('a temporary volume that fills after admission costs one attempt, and the job waits for space', async () => {
  const { at, run, scene } = await installation('seal');
  const { wrapper, inside, fill, free, reveal } = await volumeOn(at, 'data/work');
  let whileFull;
  function notice(text) {
    if (!text.startsWith('Waiting for space')) return;
    whileFull = readdirSync(inside);
    free();
  }
  expect(await run({ wrapper, on: { password: onlyOnce(fill), notice } })).toMatchObject([{ state: 'delivered' }]);
  expect(whileFull).toEqual(['filler']);
  reveal();
  const { attempts } = await check(await scene({ states: { delivered: 1 } }));
  expect(attempts).toMatchObject([{ errorClass: 'unavailable' }, { errorClass: null }]);
});

for (const kind of ['seal', 'packet']) {
  withVolume(
    `a ${kind} whose database volume fills before its commit is purged, and goes on once there is space`,
    async () => {
      const { at, run, scene } = await installation(kind);
      const { wrapper, inside, fill, free, reveal } = await volumeOn(at, 'data');
      let whileFull;
      const notice = onlyOnce((text) => {
        const folders = [`${inside}/work`, at('out'), at('evidence')];
        whileFull = { text, files: folders.flatMap(filesIn) };
        free();
      });
      // An attempt whose end could not be recorded is taken over when its lease runs out.
      expect(await run({ wrapper, lease: '1s', on: { sign: onlyOnce(fill), notice } })).toMatchObject([
        { state: 'delivered' },
      ]);
      expect(whileFull).toEqual({ text: expect.stringContaining('volume is full'), files: [] });
      reveal();
      await check(await scene({ states: { delivered: 1 } }));
    },
  );
}
