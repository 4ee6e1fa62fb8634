import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { frameWriter } from '../../src/adapters/vault/file.ts';
import { keepOriginal } from '../../src/engine/originals.ts';
import { restore } from '../../src/index.ts';
import { backEndOf } from '../support/backend.ts';
import { filesHolding, scratch, sha256 } from '../support/folders.ts';
import { all, contextIn, openIn, watchedSigner } from '../support/library.ts';
import { contract, makePdf } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const PDF = contract();
const KEEP = { passwords: ['secret'], keepOriginal: true };

async function written(write) {
  const stream = new PassThrough();
  const [bytes] = await Promise.all([buffer(stream), write(stream).finally(() => stream.end())]);
  return bytes;
}
const originalOf = ({ jobs }, id) => written((to) => jobs.original(id, to));
const actionsOf = async ({ jobs }, id) => (await jobs.show(id)).events.flatMap(({ action }) => action ?? []);

async function prepared(bytes = PDF, options = {}) {
  const at = scratch();
  writeFileSync(at('a.pdf'), bytes);
  return { at, chancery: await openIn(at, {}, options) };
}

test('an original is in the vault before the signer is called, and is encrypted even if it came in the clear', async () => {
  let seen;
  const signer = watchedSigner(async () => {
    seen = await chancery.jobs.originals(at('a.pdf'));
  });
  const { at, chancery } = await prepared(makePdf(), { signer });
  const [{ jobId, inputSha256 }] = await chancery.seal(at('a.pdf'), KEEP);
  expect(seen).toMatchObject([{ id: 'original.pdf', sha256: inputSha256, state: 'kept' }]);
  expect(filesHolding(at('data'), 'MARKER-TEXT')).toEqual([]);
  expect(await originalOf(chancery, jobId)).toEqual(makePdf());
  expect(await actionsOf(chancery, jobId)).toEqual(['original_kept', 'original_downloaded']);
  expect((await chancery.audit.verify()).verified).toBe(true);
});

test.each([false, true])('a later run keeps the original once, for the same job (embed: %s)', async (embed) => {
  const { at, chancery } = await prepared();
  const [{ jobId }] = await chancery.seal(at('a.pdf'), { passwords: ['secret'], embed });
  await expect(originalOf(chancery, jobId)).rejects.toThrow('--keep-original');
  const other = await openIn(at);
  const again = (one) => one.seal(at('a.pdf'), { keepOriginal: true, embed });
  for (const [result] of [...(await Promise.all([again(chancery), again(other)])), await again(other)])
    expect(result).toMatchObject({ jobId, state: 'delivered', replayed: true, errorClass: null });
  expect(await actionsOf(chancery, jobId)).toEqual(['original_kept']);
  expect(await originalOf(chancery, jobId)).toEqual(PDF);
});

test('a file that is rejected again gets no attempt, and its original is kept all the same', async () => {
  const { at, chancery } = await prepared();
  const [{ jobId }] = await chancery.seal(at('a.pdf'));
  const again = await chancery.seal(at('a.pdf'), { keepOriginal: true });
  expect(again).toMatchObject([{ jobId, errorClass: 'wrong_password' }]);
  expect(await originalOf(chancery, jobId)).toEqual(PDF);
});

test('an original that is lent as bytes, or as an encrypted spool, is kept without reading its path', async () => {
  const { at, chancery } = await prepared();
  const padded = Buffer.concat([PDF, Buffer.alloc(2 * 65_536 - PDF.length, ' ')]);
  writeFileSync(at('b.pdf'), padded);
  const [a, b] = await chancery.seal([at('a.pdf'), at('b.pdf')], { passwords: ['secret'] });
  const [key, frames] = [randomBytes(32), []];
  const writer = frameWriter(key, (frame) => frames.push(Buffer.from(frame)));
  writer.write(padded);
  writer.end();
  writeFileSync(at('spool'), Buffer.concat(frames));
  const context = await contextIn(at);
  const inMemory = { path: at('absent'), sha256: a.inputSha256, size: PDF.length, bytes: PDF };
  await expect(keepOriginal(context, b.jobId, inMemory)).rejects.toMatchObject({ errorClass: 'input_changed' });
  await keepOriginal(context, a.jobId, inMemory);
  await keepOriginal(context, b.jobId, { path: at('spool'), sha256: b.inputSha256, size: padded.length, key });
  expect([await originalOf(chancery, a.jobId), await originalOf(chancery, b.jobId)]).toEqual([PDF, padded]);
});

test('a hold keeps an original, an erasure removes it, and no later run brings it back', async () => {
  const { at, chancery } = await prepared();
  const [{ jobId }] = await chancery.seal(at('a.pdf'), KEEP);
  const { vault } = await contextIn(at);
  const before = await vault.blobs.list();
  const hold = await chancery.retention.holds.place(jobId, 'Dispute');
  await expect(chancery.retention.erase(jobId)).rejects.toThrow('legal hold');
  await chancery.retention.holds.release(hold.id);
  expect((await chancery.retention.erase(jobId)).remaining).toEqual([]);
  const notices = [];
  await chancery.seal(at('a.pdf'), { ...KEEP, onNotice: (text) => notices.push(text) });
  expect(notices.join()).toContain('not kept again');
  expect(await vault.blobs.list()).toHaveLength(before.length - 1);
  await expect(originalOf(chancery, jobId)).rejects.toMatchObject({ objection: 'gone' });
  expect(await chancery.jobs.originals(jobId)).toMatchObject([{ state: 'deleted' }]);
});

test("an original goes when its policy's inputs are due", async () => {
  const { at, chancery } = await prepared();
  await chancery.retention.policies.add({ name: 'brief', inputs: '0d', artifacts: '1y', events: '1y' });
  const [{ jobId }] = await chancery.seal(at('a.pdf'), { ...KEEP, retention: 'brief' });
  await expect
    .poll(() => chancery.retention.run().then(() => chancery.jobs.originals(jobId)))
    .toMatchObject([{ state: 'deleted' }]);
});

test('a backup has the originals', async () => {
  const { at, chancery } = await prepared();
  const [{ jobId }] = await chancery.seal(at('a.pdf'), KEEP);
  expect(await chancery.backups.create(at('backup'))).toMatchObject({ objects: 1, missing: [] });
  const elsewhere = scratch();
  const settings = { masterKeyFile: at('data', 'master.key') };
  await restore(at('backup'), { data: elsewhere('data'), settings: { ...backEndOf(elsewhere), ...settings } });
  expect(await originalOf(await openIn(elsewhere, settings), jobId)).toEqual(PDF);
});

test('a seal that kept no PDF gives the signed bytes from its original, with no second signature', async () => {
  const signer = watchedSigner();
  const { at, chancery } = await prepared(PDF, { signer });
  const [{ jobId, resultSha256 }] = await chancery.seal(at('a.pdf'), KEEP);
  const { vault } = await contextIn(at);
  const before = await vault.blobs.list();
  await expect(chancery.jobs.result(jobId, at('out.pdf'), { passwords: ['wrong'] })).rejects.toMatchObject({
    errorClass: 'wrong_password',
  });
  expect(readdirSync(at()).sort()).toEqual(['a.pdf', 'data']);
  expect(sha256(await written((to) => chancery.jobs.result(jobId, to, { passwords: ['secret'] })))).toBe(resultSha256);
  expect(filesHolding(at(), 'MARKER-TEXT')).toEqual([]);
  expect(await vault.blobs.list()).toEqual(before);

  await chancery.jobs.result(jobId, at('out.pdf'), { passwords: ['secret'] });
  expect([sha256(readFileSync(at('out.pdf'))), statSync(at('out.pdf')).mode & 0o777]).toEqual([resultSha256, 0o600]);
  await expect(chancery.jobs.result(jobId, at('a.pdf'))).rejects.toThrow('is not replaced');
  expect(signer.calls).toHaveLength(1);
  expect(await all(chancery.jobs.list())).toMatchObject([{ state: 'delivered', errorClass: null }]);
  expect(await actionsOf(chancery, jobId)).toEqual(['original_kept', 'result_recovered', 'result_recovered']);
  await chancery.retention.erase(jobId);
  expect(existsSync(at('out.pdf'))).toBe(false);
});

needing('qpdf')('a result that qpdf made is derived by qpdf again', async () => {
  const { at, chancery } = await prepared();
  const [{ jobId, resultSha256 }] = await chancery.seal(at('a.pdf'), { ...KEEP, decryptor: 'qpdf' });
  expect(sha256(await written((to) => chancery.jobs.result(jobId, to, { passwords: ['secret'] })))).toBe(resultSha256);
});

test('a result that differs from the signed one is not given', async () => {
  const { at, chancery } = await prepared();
  let output = makePdf();
  const decryptor = { name: 'own', outputFormat: '1', decrypt: async () => Buffer.from(output) };
  const [{ jobId, state }] = await chancery.seal(at('a.pdf'), { ...KEEP, decryptor });
  expect(state).toBe('delivered');
  output = Buffer.concat([output, Buffer.from('\n')]);
  await expect(chancery.jobs.result(jobId, at('out.pdf'), { decryptor })).rejects.toThrow('differs from the one');
  expect(existsSync(at('out.pdf'))).toBe(false);
});
