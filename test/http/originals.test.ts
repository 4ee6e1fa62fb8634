import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { openZip } from '../../src/core/zip.ts';
import { verify } from '../../src/index.ts';
import { filesHolding, sha256 } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { form } from '../support/service.ts';
import { finished, PDF, packetForm, started } from './fixtures.ts';

const bytesOf = async (body) => Buffer.from(await (await body).arrayBuffer());
const LIMITS = { what: 'The bundle', members: 100, inflatedBytes: 2 ** 24 };

test("an upload's original and result go to those who read documents, and each read is an event", async () => {
  const { at, as, app, url, logged } = await started();
  const original = contract('MARKER-TEXT', 'MARKER-password');
  const seal = { password: { password: 'MARKER-password' } };
  const { id, resultSha256 } = await finished(app, form({ seal, file: original }), 'POST /v1/seals');
  const [admin, auditor] = [await as('admin'), await as('auditor')];
  const { jobs } = createClient({ url, token: auditor.token });
  expect(await jobs.originals(id)).toEqual([
    { id: 'original.pdf', sha256: sha256(original), size: original.length, state: 'kept' },
  ]);
  await expect(jobs.original(id)).rejects.toMatchObject({ status: 403 });
  await expect(jobs.result(id, seal.password)).rejects.toMatchObject({ status: 403 });

  const wanted = { tokenId: auditor.id, reason: 'Audit', expiresIn: 600 };
  const { body: grant } = await admin(`POST /v1/jobs/${id}/grants`, wanted);
  expect(await bytesOf(jobs.original(id))).toEqual(original);
  await expect(jobs.result(id, { password: 'wrong' })).rejects.toMatchObject({ status: 422, message: /password/ });
  await expect(jobs.result(id, { secret: 'other' })).rejects.toThrow('was not given');
  expect(sha256(await bytesOf(jobs.result(id, seal.password)))).toBe(resultSha256);
  const by = { actor: `token:${auditor.id}`, reasonCode: `grant:${grant.id}` };
  expect((await jobs.events(id)).filter(({ action }) => action).slice(1)).toMatchObject([
    { action: 'original_downloaded', subject: sha256(original), ...by },
    { action: 'result_recovered', subject: resultSha256, ...by },
  ]);
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
  expect(logged.join()).not.toContain('MARKER');

  await admin(`POST /v1/jobs/${id}/erase`);
  await expect(jobs.original(id)).rejects.toMatchObject({ status: 410 });
  await expect(jobs.result(id, seal.password)).rejects.toMatchObject({ status: 410 });
});

test("a packet's inputs are downloaded by their ids", async () => {
  const { app } = await started();
  const { id } = await finished(app);
  const { bytes, headers } = await app(`GET /v1/jobs/${id}/originals/only`);
  expect(bytes).toEqual(PDF);
  expect(headers.get('content-disposition')).toContain('only.pdf');
  expect((await app(`GET /v1/jobs/${id}/originals/other`)).status).toBe(404);
});

test("a bundle has a job's documents only for a token that may read that job", async () => {
  const { at, as, app, url } = await started();
  const subjects = ['C-1042'];
  const first = await finished(app, packetForm({ subjects }));
  const second = await finished(app, packetForm({ key: 'k2', subjects }));
  const [admin, auditor] = [await as('admin'), await as('auditor')];
  const wanted = { tokenId: auditor.id, reason: 'Audit', expiresIn: 600 };
  const { body: grant } = await admin(`POST /v1/jobs/${second.id}/grants`, wanted);
  const client = createClient({ url, token: auditor.token });
  const bytes = await bytesOf(client.jobs.bundle({ subject: 'c-1042' }));
  const zip = await openZip(bytes, LIMITS);
  expect(zip.names.filter((name) => /\/.*pdf$/.test(name))).toEqual([
    '2-k2/original-only.pdf',
    '2-k2/result-packet.pdf',
  ]);
  expect(String(await zip.read('README.txt'))).toContain('Its result is withheld');
  writeFileSync(at('audit.zip'), bytes);
  expect(await verify(at('audit.zip'), { key: (await client.keys()).evidence })).toMatchObject([{ verified: true }]);

  const reads = async ({ id }) => (await client.jobs.events(id)).filter(({ action }) => action === 'bundled');
  expect(await reads(first)).toMatchObject([{ actor: `token:${auditor.id}`, reasonCode: 'without_documents' }]);
  expect(await reads(second)).toMatchObject([{ reasonCode: `grant:${grant.id}` }]);
  const own = await openZip((await app(`GET /v1/jobs/${first.id}/bundle`)).bytes, LIMITS);
  expect(await own.read('1-k/original-only.pdf')).toEqual(PDF);
  const stranger = await as('admin', 'other');
  expect((await stranger('POST /v1/subjects/bundle', { subject: 'C-1042' })).status).toBe(404);
});
