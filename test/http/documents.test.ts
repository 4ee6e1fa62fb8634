import contentDisposition from 'content-disposition';
import { expect, test } from 'vitest';
import { vaultObjects } from '../support/backend.ts';
import { MINUTE, skippingClock } from '../support/clock.ts';
import { filesHolding, sha256 } from '../support/folders.ts';
import { pagesNamed, TEMPLATE, textIn } from '../support/packets.ts';
import { form } from '../support/service.ts';
import { finished, jobIds, PDF, packetForm, packetOf, started } from './fixtures.ts';

async function linked(options = {}) {
  const service = await started(options);
  const job = await finished(service.app);
  const link = async (body = {}) => (await service.app(`POST /v1/jobs/${job.id}/links`, body)).body.links[0];
  return { ...service, job, link };
}

test('a link gives the signed PDF, whole or by range, uncached, on record and unlogged', async () => {
  const { at, anyone, app, job, link, logged } = await linked();
  const { id, url } = await link();
  const get = (headers) => anyone(`GET ${url}`, undefined, headers);
  const { bytes, headers } = await get({});
  const size = bytes.length;
  expect(sha256(bytes)).toBe(job.artifacts[0].sha256);
  expect(Object.fromEntries(headers)).toMatchObject({ 'cache-control': 'no-store', 'referrer-policy': 'no-referrer' });
  const ranges = { '0-0': [0, 1], '10-99': [10, 100], '-7': [size - 7, size], '500-9999999': [500, size] };
  for (const [range, [start, end]] of Object.entries(ranges)) {
    const part = await get({ range: `bytes=${range}` });
    expect([part.status, part.headers.get('content-range')]).toEqual([206, `bytes ${start}-${end - 1}/${size}`]);
    expect(part.bytes).toEqual(bytes.subarray(start, end));
  }
  const beyond = await get({ range: `bytes=${size}-` });
  expect([beyond.status, beyond.headers.get('content-range')]).toEqual([416, `bytes */${size}`]);
  expect((await get({ range: 'bytes=0-0', 'if-range': '"stale"' })).status).toBe(200);
  expect((await anyone(`HEAD ${url}`)).headers.get('content-length')).toBe(String(size));
  await anyone(`POST ${url}`);

  const events = await app(`GET /v1/jobs/${job.id}/events`);
  const downloads = events.body.events.filter(({ action }) => action === 'downloaded');
  expect(downloads.map(({ actor }) => actor)).toEqual(Array(6).fill(`link:${id}`));
  const secret = url.split('/').at(-1);
  expect(logged.join() + events.bytes + (await anyone('GET /metrics')).bytes).not.toContain(secret);
  expect(filesHolding(at('data'), secret)).toEqual([]);
});

test('a link that has expired, was revoked or never existed gives a plain page', async () => {
  const clock = skippingClock({ wakes: false });
  const { anyone, app, job, link } = await linked({ parts: { clock }, settings: { maxLinkLifetime: '1h' } });
  const links = [await link({ expiresIn: 600 }), await link({ expiresIn: 3600 }), await link({ expiresIn: 3600 })];
  const statuses = () => Promise.all(links.map(async ({ url }) => (await anyone(`GET ${url}`)).status));
  expect(await statuses()).toEqual([200, 200, 200]);
  clock.skip(10 * MINUTE);
  expect(await statuses()).toEqual([410, 200, 200]);
  expect((await app(`DELETE /v1/jobs/${job.id}/links?id=${links[1].id}`)).status).toBe(400);
  expect((await app(`DELETE /v1/jobs/${job.id}/links?link=${links[1].id}`)).body).toEqual({ revoked: 1 });
  expect(await statuses()).toEqual([410, 410, 200]);
  await app(`DELETE /v1/jobs/${job.id}/links`);
  expect(await statuses()).toEqual([410, 410, 410]);
  for (const url of [links[0].url, '/d/unknown']) {
    const { headers, bytes } = await anyone(`GET ${url}`);
    expect(headers.get('content-type')).toContain('text/html');
    expect(String(bytes)).toContain('ask for a new one');
  }
  expect((await app(`POST /v1/jobs/${job.id}/links`, { expiresIn: 3601 })).status).toBe(422);
});

test('a job without a signature has no links, artifacts or evidence', async () => {
  const { app } = await started({ worker: false });
  const job = `/v1/jobs/${(await app('POST /v1/packets', packetForm())).body.id}`;
  for (const request of [`POST ${job}/links`, `GET ${job}/artifacts/packet.pdf`, `GET ${job}/evidence`])
    expect((await app(request)).status).toBe(409);
});

test('odd names stay text in Content-Disposition', async () => {
  const { app, anyone } = await started();
  const names = ['Zoë', 'Zoë Łukasik 山田', "a; filename=b.exe; x='", '100%0d%0aSet-Cookie #1 & 😀'];
  const job = await finished(app, packetForm({ outputs: names.map((name) => ({ name, merge: ['only'] })) }));
  const { links } = (await app(`POST /v1/jobs/${job.id}/links`)).body;
  for (const [index, name] of names.entries()) {
    const byToken = await app(`GET /v1/jobs/${job.id}/artifacts/${encodeURIComponent(name)}.pdf`);
    for (const { headers } of [byToken, await anyone(`GET ${links[index].url}`)]) {
      expect(headers.get('content-disposition')).toMatch(/^[ -~]+$/);
      expect(contentDisposition.parse(headers.get('content-disposition'))).toMatchObject({
        type: 'attachment',
        parameters: { filename: `${name}.pdf` },
      });
    }
  }
});

test.each(['Zoë 山田', 'the "final" one', 'packet', 'password', 'a/b', 'a\\b', '5%22'])(
  'a document can have the id %s',
  async (id) => {
    const { app } = await started({ worker: false });
    const parts = [
      ['packet', packetOf({ documents: [{ id }] })],
      [id, PDF],
    ];
    expect((await app('POST /v1/packets', form(parts))).body).toMatchObject({
      documents: [{ id, sha256: sha256(PDF) }],
    });
  },
);

test('a template is added once, previewed and used, and names no file', async () => {
  const { at, app, as } = await started();
  const admin = await as('admin');
  const { body: added } = await admin('POST /v1/templates', form({ template: TEMPLATE }));
  expect((await admin('POST /v1/templates', { ...TEMPLATE, footer: 'Other' })).status).toBe(409);
  for (const field of ['logo', 'font'])
    expect((await admin('POST /v1/templates', { ...TEMPLATE, version: 4, [field]: at.write('f', 'x') })).status).toBe(
      400,
    );
  expect((await admin('POST /v1/templates', form({ template: { ...TEMPLATE, version: 4 }, logo: PDF }))).status).toBe(
    400,
  );
  const local = encodeURIComponent(at.write('local.json', JSON.stringify(TEMPLATE)));
  expect((await app(`GET /v1/templates/${local}/preview`)).status).toBe(404);
  expect((await app('GET /v1/templates')).body.templates).toEqual([added]);
  expect(textIn(at.write('t.pdf', (await app('GET /v1/templates/northfield@3/preview')).bytes))).toContain('[student]');

  const { id } = await finished(app, packetForm({ template: 'northfield@3', fields: { student: 'Zoë' } }));
  expect(textIn(at.write('p.pdf', (await app(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).bytes))).toContain('Zoë');
});

test('a preview is watermarked and unsigned, and nothing of it is stored', async () => {
  const { at, app } = await started();
  const { status, bytes, headers } = await app('POST /v1/previews', packetForm());
  expect([status, headers.get('cache-control')]).toEqual([200, 'no-store']);
  const text = textIn(at.write('preview.pdf', bytes), '-raw').replaceAll(' ', '');
  expect(text).toContain('MARKER-page-2');
  expect(text.match(/PREVIEW/g)).toHaveLength(2);
  expect(bytes.includes('ByteRange')).toBe(false);
  expect([await jobIds(app), (await app('GET /v1/events')).body.events]).toMatchObject([
    [],
    [{ action: 'token_created' }],
  ]);
  expect([await vaultObjects(at), filesHolding(at('data'), 'MARKER')]).toEqual([[], []]);
});

test('a preview of too many bytes or pages, or of no PDF, is refused', async () => {
  const { app } = await started({ settings: { maxPreviewSize: '100KB' } });
  const status = async (file) => (await app('POST /v1/previews', packetForm({}, file))).status;
  expect(await status(Buffer.alloc(200_000))).toBe(413);
  expect(await status(pagesNamed('p', 101))).toBe(413);
  expect(await status(Buffer.from('text'))).toBe(422);
  expect(await status(PDF)).toBe(200);
});

test('a mistake in a further recipient is named, in either form of the request', async () => {
  const { app, job } = await linked();
  const recipient = { channel: 'email' };
  for (const body of [recipient, { recipients: [recipient] }]) {
    const { status, detail } = (await app(`POST /v1/jobs/${job.id}/deliveries`, body)).body;
    expect([status, detail]).toEqual([400, expect.stringContaining('address: ')]);
  }
});
