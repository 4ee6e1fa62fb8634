import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { ADAPTERS } from '../../../src/adapters/open.ts';
import { jobOperations } from '../../../src/app/jobs.ts';
import { collectGarbage } from '../../../src/engine/garbage.ts';
import { Upload } from '../../../src/engine/upload.ts';
import { backupOperations } from '../../../src/features/backup/operations.ts';
import { retentionOperations } from '../../../src/features/retention/operations.ts';
import { seal } from '../../../src/intake/seal.ts';
import { vaultObjects } from '../../support/backend.ts';
import { MINUTE, skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { all, contextIn, latch } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';

test('an erasure is not complete while a rejected attempt may still store its document', async () => {
  const [at, storing, resumed] = [scratch(), latch(), latch()];
  async function openBlobs(...given) {
    const blobs = await ADAPTERS.openBlobs(...given);
    /** As in a bucket, the object appears only once it is kept. */
    async function keep(id) {
      await blobs.remove(id);
      storing.open();
      await resumed;
      await blobs.put(id, [Buffer.from('late')]);
    }
    return { ...blobs, files: { ...blobs.files, keep } };
  }
  const context = await contextIn(at, { openBlobs, settings: { lease: '1h' } });
  const [jobs, retention] = [jobOperations(context), retentionOperations(context)];
  const sealing = seal(context, [at.write('a.pdf', contract('a', ''))], { embed: true });
  await storing;
  const [{ id }] = await all(jobs.list());
  await jobs.reject(id);
  await retention.erase(id);
  const states = async () => Object.values((await retention.manifest(id)).classes).map(({ state }) => state);
  expect(await states()).toContain('deleting');
  resumed.open();
  await sealing;
  await retention.run();
  expect([await states(), await vaultObjects(at)]).toEqual([['deleted', 'deleted', 'kept'], []]);
});

test('a backup does not miss the unsigned file of a rejected job, even if its collection was cut short', async () => {
  const at = scratch();
  async function openBlobs(config, name) {
    const blobs = await ADAPTERS.openBlobs(config, name);
    return name
      ? blobs
      : { ...blobs, remove: (id) => blobs.remove(id).then(() => Promise.reject(new Error('Cut short.'))) };
  }
  const signer = { publicKey: generateKeyPairSync('ed25519').publicKey, sign: () => Promise.reject(new Error('No.')) };
  const context = await contextIn(at, { openBlobs, signer, settings: { unknownRetries: 0 } });
  const [{ jobId }] = await seal(context, [at.write('a.pdf', contract('a', ''))], { embed: true });
  expect(await vaultObjects(at)).toHaveLength(1);
  await jobOperations(context).reject(jobId);
  await collectGarbage(context).catch(() => {});
  expect(await vaultObjects(at)).toEqual([]);
  expect(await backupOperations(context).create(at('backup'))).toMatchObject({ missing: [] });
});

test('a file that a stalled worker stores after it was collected, and never reports, is removed again', async () => {
  const [at, clock, ids] = [scratch(), skippingClock({ wakes: false }), []];
  async function openBlobs(...given) {
    const blobs = await ADAPTERS.openBlobs(...given);
    async function keep(id) {
      ids.push(id);
      clock.skip(3 * MINUTE);
      throw new Error('No answer.');
    }
    return { ...blobs, files: { ...blobs.files, keep } };
  }
  const context = await contextIn(at, {
    openBlobs,
    clock,
    settings: { unknownRetries: 0, lease: '1h', uploadTimeLimit: '1m' },
  });
  await seal(context, [at.write('a.pdf', contract('a', ''))], { embed: true });
  await collectGarbage(context);
  expect(await vaultObjects(at)).toEqual([]);

  await context.vault.blobs.put(ids[0], [Buffer.from('late')]);
  clock.skip(2 * context.settings.uploadTimeLimit + 1);
  await collectGarbage(context);
  expect(await vaultObjects(at)).toEqual([]);
});

test('an upload that stalls, and is stored after it was collected as abandoned, is collected again', async () => {
  const [at, clock, storing, resumed] = [scratch(), skippingClock({ wakes: false }), latch(), latch()];
  async function openBlobs(...given) {
    const blobs = await ADAPTERS.openBlobs(...given);
    async function put(id, ...rest) {
      if (!id.startsWith('chancery-')) await Promise.resolve(storing.open()).then(() => resumed);
      await blobs.put(id, ...rest);
    }
    return { ...blobs, put };
  }
  const context = await contextIn(at, { openBlobs, clock });
  const upload = new Upload(context, 'default');
  const taking = upload.take([Buffer.from('late')]);
  await storing;
  clock.skip(3 * context.settings.uploadTimeLimit);
  await collectGarbage(context);
  resumed.open();
  await taking;
  expect(await vaultObjects(at)).toHaveLength(1);
  await upload.discard();
  await collectGarbage(context);
  expect(await vaultObjects(at)).toEqual([]);
});
