import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ChanceryError, createClient } from '../../src/client/index.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { serviceIn } from '../support/service.ts';

const example = (name) => readFileSync(new URL(`../../examples/enrolment/${name}`, import.meta.url));
const FILES = { fees: example('fees.pdf') };
const PACKET = {
  schemaVersion: 1,
  key: ['a&b', 7],
  documents: [{ id: 'fees' }],
  outputs: [{ name: 'Zoë #1', merge: ['fees'] }],
};

async function clientOf(options = {}) {
  const service = await serviceIn(scratch(), options);
  return {
    url: service.url,
    client: createClient({ url: `${service.url}/`, token: (await service.as('admin')).token }),
  };
}
async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

test('a packet is submitted, awaited, found by its key and downloaded', async () => {
  const { client } = await clientOf();
  const { id } = await client.packet(PACKET, FILES);
  const { state, artifacts } = await client.waitFor(id);
  expect(state).toBe('delivered');
  const pdf = await client.jobs.download(id, 'Zoë #1.pdf');
  expect([pdf.type, sha256(Buffer.from(await pdf.arrayBuffer()))]).toEqual(['application/pdf', artifacts[0].sha256]);
  expect(await all(client.jobs.list({ key: PACKET.key }))).toMatchObject([{ id }]);
  expect(await client.jobs.evidence(id)).toMatchObject({ payloadType: 'application/vnd.in-toto+json' });
  expect(await all(client.events({ limit: 2 }))).toEqual([
    expect.objectContaining({ action: 'token_created' }),
    ...(await client.jobs.events(id)),
  ]);
  expect(await client.jobs.timeline(id)).toMatchObject({ signaturePresent: true });
  expect(await client.verify(JSON.stringify(await client.jobs.receipt(id)))).toMatchObject({ verified: true });
  const [link] = await client.jobs.createLinks(id);
  expect(await client.jobs.revokeLinks(id, link.id)).toEqual({ revoked: 1 });
  const grant = await client.jobs.grant(id, {
    tokenId: (await client.tokens.create({ role: 'operator' })).id,
    reason: 'Ticket',
    expiresIn: 60,
  });
  expect(await client.jobs.grants(id)).toEqual([grant]);
  expect(await (await client.preview(PACKET, FILES)).slice(0, 5).text()).toBe('%PDF-');
});

test('a batch is read across pages, and an Idempotency-Key repeats it', async () => {
  const { client } = await clientOf();
  const files = Object.fromEntries(['a.pdf', 'batch', 'ç.pdf'].map((name, index) => [name, contract(`text ${index}`)]));
  const options = { passwords: ['secret'], idempotencyKey: 'once' };
  const { id } = await client.batch({}, files, options);
  expect(await client.batches.waitFor(id)).toMatchObject({ delivered: 3 });
  expect((await all(client.batches.documents(id, { limit: 2 }))).map(({ name }) => name)).toEqual(Object.keys(files));
  await client.batch({}, files, options);
  expect(await all(client.batches.list())).toMatchObject([{ id }]);
});

test('a rejection is given and not thrown, and can be resubmitted', async () => {
  const { client } = await clientOf();
  const { id } = await client.seal({}, new Blob([contract()]), { passwords: ['wrong'] });
  expect(await client.waitFor(id)).toMatchObject({ state: 'rejected', errorClass: 'wrong_password' });
  const next = await client.jobs.resubmit(id, { password: 'secret' });
  expect(await client.waitFor(next.id)).toMatchObject({ state: 'delivered', previousJobId: id });
});

test('a refusal carries its problem and Retry-After, and a wait can be aborted', async () => {
  const { client } = await clientOf({ worker: false, settings: { maxBacklog: 1 } });
  await expect(client.seal({ deadline: 'soon' }, FILES.fees)).rejects.toMatchObject({
    status: 400,
    problem: { errors: [{ path: expect.stringContaining('deadline') }] },
  });
  const { id } = await client.seal({}, FILES.fees);
  const error = await client.packet(PACKET, FILES).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ChanceryError);
  expect(error).toMatchObject({ status: 429, retryAfter: 5, message: error.problem.detail });
  await expect(client.waitFor(id, { signal: AbortSignal.timeout(60) })).rejects.toMatchObject({ name: 'TimeoutError' });
  expect(await client.jobs.cancel(id)).toMatchObject({ errorClass: 'cancelled' });
  await expect(client.jobs.redrive(id)).rejects.toMatchObject({ status: 409 });
  const again = await client.seal({}, FILES.fees, { resubmit: true });
  expect(await client.jobs.reject(again.id, 'No')).toMatchObject({ errorClass: 'operator_rejected' });
});

test('an admin manages templates, tokens, endpoints and deliveries', async () => {
  const { client, url } = await clientOf({ settings: { webhooks: { allowPrivate: true } } });
  const { logo, ...template } = JSON.parse(example('template.json'));
  const added = await client.templates.add(template, { logo: example(logo) });
  expect(await client.templates.list()).toEqual([added]);
  expect((await client.templates.preview('northfield@3')).type).toBe('application/pdf');
  expect((await client.templates.draft({ ...template, version: 4 }, { logo: example(logo) })).type).toBe(
    'application/pdf',
  );
  expect(await client.templates.list()).toEqual([added]);
  expect(await client.templates.placeholders('northfield@3')).toContain('student');
  const { id, token } = await client.tokens.create({ role: 'auditor' });
  expect(await client.tokens.list()).toHaveLength(2);
  await client.tokens.revoke(id);
  await expect(createClient({ url, token }).me()).rejects.toMatchObject({ status: 401 });
  const endpoint = await client.webhooks.add(`${url}/hook`);
  expect(await client.webhooks.list()).toMatchObject([{ id: endpoint.id }]);
  await client.webhooks.remove(endpoint.id);
  expect(await client.webhooks.secret()).toMatch(/^whsec_/);
  const job = await client.waitFor((await client.packet(PACKET, FILES)).id);
  const [delivery] = await client.jobs.deliver(job.id, [{ channel: 'webhook', address: `${url}/hook` }]);
  expect(await client.callback({ id: '1', messageId: delivery.id, status: 'bounced' })).toEqual({
    duplicate: false,
    finalStatus: 'bounced',
  });
});

test("a wait outlasts a proxy's Retry-After, and its error page becomes a problem", async () => {
  const answers = [
    new Response('Busy', { status: 503, headers: { 'retry-after': '0' } }),
    new Response('<html>', { status: 502 }),
  ];
  const client = createClient({ url: 'http://127.0.0.1', token: 't', fetch: async () => answers.shift() });
  await expect(client.waitFor('id')).rejects.toMatchObject({ name: 'ChanceryError', problem: { status: 502 } });
});
