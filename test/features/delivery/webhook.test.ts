import { expect, test } from 'vitest';
import { HOUR, skippingClock } from '../../support/clock.ts';
import { sha256 } from '../../support/folders.ts';
import { hookServer, verified } from '../../support/hooks.ts';
import { manualClock, openIn } from '../../support/library.ts';
import { AS_IF_REMOTE, download, setUp, webhook } from './support.ts';

test('the standardwebhooks package verifies the documents, and each outcome', async () => {
  const [recipient, endpoint] = [await hookServer(), await hookServer()];
  const { api, outcome } = await setUp();
  const { secret } = (await api('POST /v1/webhooks', { url: endpoint.url })).body;
  const good = await outcome([webhook(recipient.url)], { reference: 'R' });
  const bad = await outcome([webhook(recipient.url)], { key: 'bad' }, Buffer.from('no PDF'));
  await expect.poll(() => endpoint.calls).toHaveLength(2);

  expect(recipient.calls).toHaveLength(1);
  const { type, data } = verified(recipient.calls[0], (await api('GET /v1/webhooks')).body.secret);
  expect({ type, ...data }).toMatchObject({ type: 'documents.ready', jobId: good.id, reference: 'R' });
  expect(sha256(await download(data.artifacts[0].url))).toBe(data.artifacts[0].sha256);
  expect(() => verified(recipient.calls[0], secret)).toThrow('No matching signature');
  expect(endpoint.calls.map((call) => verified(call, secret))).toMatchObject([
    { type: 'job.delivered', data: { jobId: good.id } },
    { type: 'job.rejected', data: { jobId: bad.id, errorClass: 'not_pdf' } },
  ]);
});

test.each([
  ['seconds', () => '3600'],
  ['a date', () => new Date(Date.now() + HOUR).toUTCString()],
])('Retry-After as %s is waited for, and the id stays', async (_, wait) => {
  const { url, calls } = await hookServer((count) => (count === 1 ? [429, { 'retry-after': wait() }] : undefined));
  const clock = skippingClock();
  const { send, until, job } = await setUp({}, { parts: { clock } });
  const id = await send([webhook(url)]);
  await until(id, { deliveries: [{ error: 'http_429' }] });
  const [{ nextAttemptAt, createdAt }] = (await job(id)).deliveries;
  expect(Date.parse(nextAttemptAt) - Date.parse(createdAt)).toBeGreaterThan(HOUR - 1000);
  clock.skip(HOUR);
  await until(id, { state: 'delivered', deliveries: [{ attempts: 2 }] });
  expect(calls[1].headers['webhook-id']).toBe(calls[0].headers['webhook-id']);
});

test('a redirect is not followed', async () => {
  const elsewhere = await hookServer();
  const { url } = await hookServer(() => [307, { location: elsewhere.url }]);
  const { send, until } = await setUp();
  await until(await send([webhook(url)]), { state: 'purged', deliveries: [{ error: 'http_307' }] });
  expect(elsewhere.connections).toBe(0);
});

test('a private target is refused as the connection is made, by address or by name, unless it is allowed', async () => {
  const receiver = await hookServer();
  const targets = [
    receiver.url,
    ...['localhost', `[${AS_IF_REMOTE}]`].map((host) => `http://${host}:${receiver.port}/`),
  ];
  const strict = await setUp({ webhooks: { allowInsecure: true } });
  for (const key of targets) {
    expect(await strict.outcome([webhook(key)], { key })).toMatchObject({
      state: 'rejected',
      deliveries: [{ error: 'private_address' }],
    });
  }
  expect(receiver.connections).toBe(0);
  const allowing = await setUp({ webhooks: { allowPrivate: true } });
  expect((await allowing.outcome([webhook(receiver.url)])).state).toBe('delivered');
});

test('a webhook to another machine needs https, except while that is waived', async () => {
  const receiver = await hookServer();
  const url = `http://[${AS_IF_REMOTE}]:${receiver.port}/`;
  const waived = await setUp({ webhooks: { allowPrivate: true, allowInsecure: true } });
  await waived.api('POST /v1/webhooks', { url });
  await waived.until(await waived.send([]), { deliveries: [{ state: 'accepted' }] });
  await waived.service.close();

  const { api, submit, send, until } = await setUp({ webhooks: { allowPrivate: true } }, { at: waived.at });
  expect((await api('POST /v1/webhooks', { url })).body.detail).toContain('needs https');
  expect((await submit([webhook(url)], { key: 'a' })).body).toMatchObject({
    state: 'rejected',
    reason: expect.stringContaining('needs https'),
  });
  await until(await send([], { key: 'b' }), { deliveries: [{ state: 'failed', error: 'tls_required' }] });
  expect(receiver.connections).toBe(1);
});

test('retries are spread out, and wait twice as long each time', async () => {
  const { url } = await hookServer(() => [500]);
  const clock = manualClock(Date.now());
  const { send, until, job } = await setUp({ retryDelay: '1s' }, { parts: { clock } });
  const id = await send(Array.from({ length: 8 }, (_, index) => webhook(`${url}?${index}`)));
  for (const [attempts, longest] of [
    [1, 1000],
    [2, 2000],
  ]) {
    await until(id, { deliveries: Array(8).fill({ state: 'pending', attempts }) });
    const waits = (await job(id)).deliveries.map(({ nextAttemptAt }) => Date.parse(nextAttemptAt) - clock.now());
    expect(waits.filter((wait) => wait < longest / 2 || wait > longest)).toEqual([]);
    expect(new Set(waits).size).toBeGreaterThan(1);
    clock.advance(longest);
    // A clock that stands still wakes nobody, and another job does.
    await send([], { key: attempts });
  }
});

test.each([
  ['410 is final', [410], { state: 'failed', attempts: 1, error: 'http_410' }],
  [
    'a switch of protocols is retried',
    [101, { connection: 'upgrade', upgrade: 'websocket' }],
    { state: 'accepted', attempts: 2 },
  ],
  ['no answer is unknown, and retried', undefined, { state: 'accepted', attempts: 2, unknownSends: 1 }],
])('%s', async (_, answer, delivery) => {
  const { url } = await hookServer((count, { socket }) => (count > 1 ? undefined : (answer ?? void socket.destroy())));
  expect((await (await setUp()).outcome([webhook(url)])).deliveries).toMatchObject([delivery]);
});

test('an endpoint that is added many times at once hears once of a job that no worker saw', async () => {
  const { url, calls } = await hookServer();
  const { at, api, send, service } = await setUp({}, { worker: false });
  const { webhooks } = await openIn(at);
  const added = await Promise.all(Array.from({ length: 10 }, () => webhooks.add(url)));
  expect(new Set(added.map(({ secret }) => secret)).size).toBe(1);
  const id = await send([]);
  await api(`POST /v1/jobs/${id}/cancel`);
  await service.close();
  await (await setUp({}, { at })).until(id, { deliveries: [{ state: 'accepted' }] });
  expect(calls.map((call) => verified(call, added[0].secret))).toMatchObject([
    { type: 'job.rejected', data: { errorClass: 'cancelled' } },
  ]);
});
