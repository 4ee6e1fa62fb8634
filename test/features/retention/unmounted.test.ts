import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { collectGarbage } from '../../../src/engine/garbage.ts';
import { execute, vaultFiles } from '../../support/backend.ts';
import { filesIn, scratch } from '../../support/folders.ts';
import { contextIn, openIn } from '../../support/library.ts';
import { pagesNamed, single } from '../../support/packets.ts';
import { setUp } from '../delivery/support.ts';

const FOLDER = { s3Url: undefined, lease: '1h' };

/** Takes the vault's files away, and leaves an empty mount point unless that goes too. Gives the way back. */
function unmount(at, { hasMountPoint = true } = {}) {
  renameSync(at('data/vault'), at('volume'));
  if (hasMountPoint) mkdirSync(at('data/vault'));
  return () => {
    expect([existsSync(at('data/vault')), filesIn(at('data/vault'))]).toEqual([hasMountPoint, []]);
    renameSync(at('volume'), at('data/vault'));
  };
}

/** As an installation is that has never had a marker. */
function unmark(at) {
  for (const name of filesIn(at('data/vault'))) if (!vaultFiles(at).includes(name)) rmSync(at('data/vault', name));
  execute(at, `delete from facts where name = 'markedVault'`);
}

async function withOnePacket() {
  const at = scratch();
  const chancery = await openIn(at, FOLDER);
  const packet = (key) => single(at.write(`${key}.pdf`, pagesNamed(key, 1)), { key });
  const [{ jobId }] = await chancery.packet(packet('a'));
  return { at, chancery, packet, jobId };
}

test.each([
  ['is unmounted', {}],
  ['is unmounted with its folder', { hasMountPoint: false }],
  ['has no marker yet, and is unmounted', { isUnmarked: true }],
])('while the vault %s, nothing is written to it or called deleted', async (_, how) => {
  const { at, chancery: first, packet, jobId } = await withOnePacket();
  await first.close();
  if (how.isUnmarked) unmark(at);
  const mount = unmount(at, how);
  const chancery = await openIn(at, FOLDER);
  const { retention } = chancery;
  expect((await retention.erase(jobId)).remaining).toMatchObject([{ layer: 'vault', error: 'not_our_vault' }]);
  await expect(chancery.packet(packet('b'))).rejects.toThrow('may not be mounted');
  await expect(collectGarbage(await contextIn(at, { settings: FOLDER }))).rejects.toThrow('may not be mounted');
  expect((await retention.run()).remaining).toHaveLength(1);

  mount();
  expect(vaultFiles(at)).toHaveLength(1);
  expect([(await retention.run()).remaining, vaultFiles(at)]).toEqual([[], []]);
  expect(await chancery.packet(packet('b'))).toMatchObject([{ state: 'delivered' }]);
});

test('a service whose vault is unmounted is not ready and takes no upload, until it is back', async () => {
  const { at, service, submit, outcome } = await setUp({ s3Url: undefined });
  const mount = unmount(at);
  const refusal = { status: 503, body: { detail: expect.stringContaining('may not be mounted') } };
  expect([await submit([]), await service.anyone('GET /readyz')]).toMatchObject([refusal, refusal]);
  mount();
  expect(await outcome([])).toMatchObject({ state: 'delivered' });
});

test('a vault that is lost for good is replaced as the error says', async () => {
  const { at, chancery, packet, jobId } = await withOnePacket();
  unmount(at);
  const { message } = await chancery.packet(packet('b')).catch((error) => error);
  writeFileSync(at('data/vault', /named (\S+)/.exec(message)[1]), '');
  expect(await chancery.packet(packet('b'))).toMatchObject([{ state: 'delivered' }]);
  expect((await chancery.retention.erase(jobId)).remaining).toEqual([]);
});

test('an installation that stores nothing may be given another vault', async () => {
  const { at, chancery, packet, jobId } = await withOnePacket();
  await chancery.retention.erase(jobId);
  const moved = await openIn(at, { ...FOLDER, vaultFolder: at('other') });
  expect(await moved.packet(packet('b'))).toMatchObject([{ state: 'delivered' }]);
});
