import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { uploadsBegun, vaultObjects } from '../support/backend.ts';
import { form } from '../support/service.ts';
import { encoded, jobIds, PDF, packetForm, packetOf, started } from './fixtures.ts';

const bytesOf = (size, fill = 0) => Buffer.alloc(size, fill);
const SWEEPING = { lease: '1s' };

async function expectNothingKept({ at, app }) {
  await expect.poll(() => vaultObjects(at), { timeout: 15_000 }).toEqual([]);
  expect(await jobIds(app)).toEqual([]);
}

test('too many bytes or files get 413, without Retry-After, and nothing is kept', async () => {
  const service = await started({
    settings: { ...SWEEPING, maxFileSize: '1MB', maxUploadSize: '2MB', maxBatchSize: 3 },
  });
  const large = bytesOf(900_000);
  const requests = [
    ['seals', form({ file: bytesOf(1_100_000) })],
    ['seals', form({ file: bytesOf(12_000_000) })],
    ['seals', form({ a: PDF, b: PDF })],
    ['seals', form(Array(1001).fill(['password', 'p']))],
    ['packets', packetForm({}, bytesOf(1_100_000))],
    ['packets', packetForm({ reference: 'x'.repeat(4.5 * 2 ** 20) })],
    ['batches', form({ a: large, b: large, c: large })],
    ['batches', form({ a: PDF, b: PDF, c: PDF, d: PDF })],
  ];
  for (const [route, body] of requests) {
    const { status, headers } = await service.app(`POST /v1/${route}`, body);
    expect([route, status, headers.get('retry-after')]).toEqual([route, 413, null]);
  }
  await expectNothingKept(service);
});

test('a token over its rate gets 429 with Retry-After, and holds back no other token or probe', async () => {
  const { app, as } = await started({ settings: { rateLimit: 2 } });
  const answers = [await app('GET /v1/me'), await app('GET /v1/jobs'), await app('POST /v1/packets', packetForm())];
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 429]);
  expect(answers[2].body.status).toBe(429);
  expect(Number(answers[2].headers.get('retry-after'))).toBeGreaterThan(0);
  expect((await (await as('auditor'))('GET /v1/me')).status).toBe(200);
  for (let count = 0; count < 3; count++) expect((await app('GET /healthz')).status).toBe(200);
});

test("a full backlog gets 429 with Retry-After until there is room, and is one tenant's alone", async () => {
  const { app, as } = await started({ settings: { maxBacklog: 2 }, worker: false });
  const send = (key, caller = app) => caller('POST /v1/packets', packetForm({ key }));
  const batch = (count) => app('POST /v1/batches', form(Array.from({ length: count }, (_, n) => ['f', bytesOf(9, n)])));
  const { id } = (await send('a')).body;
  expect([(await batch(2)).status, (await batch(3)).status, (await send('b')).status]).toEqual([429, 413, 202]);
  const full = await send('c');
  expect([full.status, full.headers.get('retry-after')]).toEqual([429, '5']);
  expect((await send('c', await as('submitter', 'other'))).status).toBe(202);
  await app(`POST /v1/jobs/${id}/cancel`);
  expect((await send('c')).status).toBe(202);
});

test.each(['packets', 'seals', 'batches'])('an upload to %s that is cut off leaves nothing', async (route) => {
  const service = await started({ settings: SWEEPING });
  const only = bytesOf(2_000_000);
  const { bytes, headers } = await encoded(route === 'packets' ? packetForm({}, only) : form({ only }), service.app);
  const upload = request(`${service.url}/v1/${route}`, { method: 'POST', headers });
  upload.write(bytes.subarray(0, 1_000_000));
  await expect.poll(() => uploadsBegun(service.at)).toBeGreaterThan(0);
  await once(upload.destroy(), 'error');
  await expectNothingKept(service);
});

test('a malformed form gets 400, and nothing is kept', async () => {
  const service = await started({ settings: SWEEPING });
  const { app, url } = service;
  const { bytes, headers } = await encoded(packetForm(), app);
  const raw = {
    empty: [''],
    text: ['no parts'],
    'cut in a field': [bytes.subarray(0, 120)],
    'cut in a file': [bytes.subarray(0, -200)],
    'cut in the last boundary': [bytes.subarray(0, -10)],
    'no boundary': [bytes, 'multipart/form-data'],
    'another boundary': [bytes, 'multipart/form-data; boundary=other'],
  };
  for (const [name, [body, type = headers['content-type']]] of Object.entries(raw)) {
    const options = { method: 'POST', body, headers: { ...headers, 'content-type': type } };
    const { status } = await fetch(`${url}/v1/packets`, { ...options, signal: AbortSignal.timeout(10_000) });
    expect.soft(status, name).toBe(400);
  }
  const packet = packetOf();
  const forms = [
    { only: PDF },
    { packet },
    { packet: '{', only: PDF },
    { only: PDF, packet: 'null' },
    { packet, only: 'text' },
    { packet, only: PDF, more: PDF },
    { packet: packetOf({ documents: [{ id: '"' }, { id: '%22' }] }), '"': PDF, other: PDF },
    [...Object.entries({ packet, only: PDF }), ['packet', packetOf({ key: 'second' })]],
  ];
  for (const [index, parts] of forms.entries())
    expect.soft((await app('POST /v1/packets', form(parts))).status, `form ${index}`).toBe(400);
  expect((await app('POST /v1/packets', packetForm({ key: [] }))).body.errors).toMatchObject([{ path: 'key' }]);
  expect((await app('POST /v1/packets', packet)).status).toBe(415);
  await expectNothingKept(service);
});

test('what is refused before any route is a problem too, with advice', async () => {
  const { app } = await started();
  const answers = [
    await app('GET /v1/me', undefined, { cookie: 'x'.repeat(20_000) }),
    await app('POST /v1/jobs/1/links', {}, { 'content-type': 'application/x-www-form-urlencoded' }),
    await app('GET /v1/jobs/%00'),
  ];
  expect(answers.map(({ body }) => body)).toMatchObject([
    { status: 431, detail: expect.stringContaining('Shorten') },
    { status: 415, detail: expect.stringContaining('application/json') },
    { status: 400 },
  ]);
});
