import { randomBytes, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/adapters/config.ts';
import { ADAPTERS } from '../../../src/adapters/open.ts';
import { frameWriter, readingVaultFile } from '../../../src/adapters/vault/file.ts';
import { FRAME_BYTES, STORED_FRAME_BYTES, storedSize } from '../../../src/adapters/vault/frames.ts';
import { Vault } from '../../../src/adapters/vault/vault.ts';
import { backEndOf, servers, vaultObjects } from '../../support/backend.ts';
import { scratch } from '../../support/folders.ts';

const key = randomBytes(32);

function openBlobs(at = scratch()) {
  return ADAPTERS.openBlobs(loadConfig({ data: at('data'), settings: backEndOf(at) }));
}

async function holding(plain) {
  const vault = new Vault(await openBlobs());
  const stored = await vault.put(key, randomUUID(), [plain.subarray(0, 7), plain.subarray(7)]);
  return { vault, stored, raw: () => buffer(vault.blobs.get(stored.objectId, 0, storedSize(plain.length))) };
}

test('an object of any length comes back whole, and by any range', async () => {
  for (const length of [17 * 2 ** 20, 1, FRAME_BYTES - 1, FRAME_BYTES, 3 * FRAME_BYTES + 5]) {
    const plain = randomBytes(length);
    const { vault, stored } = await holding(plain);
    for (const [start, end] of [
      [0, length],
      [length - 1, length],
      [length >> 2, length >> 1],
    ]) {
      expect((await buffer(vault.read(key, stored, start, end))).equals(plain.subarray(start, end))).toBe(true);
    }
  }
});

test('what is stored is not readable, and is refused once changed, cut, reordered or removed', async () => {
  const { vault, stored, raw } = await holding(Buffer.alloc(2 * FRAME_BYTES + 9, 'MARKER'));
  const bytes = await raw();
  expect(bytes.includes('MARKER')).toBe(false);
  await expect(buffer(vault.read(randomBytes(32), stored))).rejects.toThrow('missing or was changed');
  const [first, second, last] = [0, 1, 2].map((at) =>
    bytes.subarray(at * STORED_FRAME_BYTES, (at + 1) * STORED_FRAME_BYTES),
  );
  for (const forged of [
    [first, second],
    [second, first, last],
    [first, Buffer.from(second).fill(0, 20, 30), last],
    undefined,
  ]) {
    await vault.blobs.remove(stored.objectId);
    if (forged) await vault.blobs.put(stored.objectId, forged);
    await expect(buffer(vault.read(key, stored))).rejects.toThrow('missing or was changed');
  }
  await vault.blobs.remove(stored.objectId);
});

test('removing what is readable leaves no version of an object that was written over', async () => {
  const at = scratch();
  const blobs = await openBlobs(at);
  // A folder refuses to write over a file.
  for (const content of servers ? ['old', 'new'] : ['new']) await blobs.put('mark', [Buffer.from(content)]);
  expect(await vaultObjects(at)).toHaveLength(servers ? 2 : 1);
  await blobs.remove('mark', 'readable');
  expect(await vaultObjects(at)).toEqual([]);
});

test('what a thread writes as a file is an object, and can be read as a file again', async () => {
  const vault = new Vault(await openBlobs());
  const [plain, objectId, frames] = [randomBytes(100_000), randomUUID(), []];
  const file = vault.fileOf(key, objectId);
  const writer = frameWriter(file.key, (frame) => frames.push(Buffer.from(frame)));
  writer.write(plain);
  writer.end();
  writeFileSync(file.path, Buffer.concat(frames));
  const { keep, release, using } = vault.blobs.files;
  for (const step of [keep, release]) await step(objectId);
  expect((await buffer(vault.read(key, { objectId, size: plain.length }))).equals(plain)).toBe(true);
  const window = Buffer.alloc(1000);
  await using([objectId], new AbortController().signal, async () =>
    readingVaultFile(file, (readInto) => readInto(window, 65_000)),
  );
  expect(window.equals(plain.subarray(65_000, 66_000))).toBe(true);
});
