import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { vaultFiles } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { pagesNamed, single } from '../support/packets.ts';

/** A wrapper that runs `script` in a mount namespace of its own, and then its command. */
const after = (script) => [
  'unshare',
  process.getuid() === 0 ? '-m' : '-Urm',
  'sh',
  '-c',
  `${script} && exec "$@"`,
  'sh',
];
const run = ([program, ...rest], cwd) => spawnSync(program, rest, { cwd, encoding: 'utf8' });
const mayMount = run([...after(`mount -t tmpfs tmpfs "${tmpdir()}"`), 'true']).status === 0;
const withVolume = (name, ...rest) =>
  mayMount ? test(name, ...rest) : test.skip(`${name} (needs the right to mount a tmpfs with unshare)`, ...rest);

withVolume('an export on a volume that is not mounted is not called deleted', async () => {
  const [at, volume] = [scratch(), scratch('/dev/shm')];
  mkdirSync(at('mnt'));
  at.write('a.pdf', pagesNamed('a', 1));
  const mounted = commandIn(at, { wrapper: after(`mount --bind "${volume()}" mnt`) });
  const [{ jobId }] = (await mounted('seal', 'a.pdf', '--out', 'mnt/out', '--json')).lines;
  expect(await commandIn(at)('retention', 'erase', jobId)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/export +deleting.*not_mounted/),
  });
  expect(filesIn(volume())).toEqual(['out/a.pdf']);
  expect([(await mounted('retention', 'run')).status, filesIn(volume())]).toEqual([0, []]);
});

const CHECK = `
  const { openContext } = await import(${JSON.stringify(import.meta.resolve('../../dist/app/open.js'))});
  const context = await openContext({ data: 'data' });
  await context.vault.blobs.check().catch((error) => console.log(error.errorClass, error.message));
  await context.close();`;
const FULL =
  'mount -t tmpfs -o size=256k tmpfs data/vault && cp kept/* data/vault && ! cp /dev/zero data/vault/filler 2>&-';
const READ_ONLY = 'mount -t tmpfs tmpfs data/vault && cp kept/* data/vault && mount -o remount,ro,bind data/vault';

withVolume('the check of a vault says that it is full or read-only, and a full one can be deleted from', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const [{ jobId }] = await chancery.packet(single(at.write('a.pdf', pagesNamed('a', 1))));
  await chancery.close();
  // Without its marker, which a full volume cannot be given.
  for (const name of vaultFiles(at)) cpSync(at('data/vault', name), at('kept', name));
  const check = (script) => run([...after(script), process.execPath, '--input-type=module', '-e', CHECK], at()).stdout;
  expect(check(FULL)).toMatch(/^unavailable .*is full/);
  expect(check(READ_ONLY)).toMatch(/^unavailable .*is read-only/);
  expect(await commandIn(at, { wrapper: after(FULL) })('retention', 'erase', jobId)).toMatchObject({ status: 0 });
});
