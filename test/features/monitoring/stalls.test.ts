import { expect, test } from 'vitest';
import { JobError } from '../../../src/index.ts';
import { packetForm } from '../../http/fixtures.ts';
import { HOUR, MINUTE, skippingClock } from '../../support/clock.ts';
import { commandIn } from '../../support/command.ts';
import { filesHolding, scratch } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { all, openIn, watchedSigner } from '../../support/library.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { contract } from '../../support/pdf.ts';
import { serviceIn } from '../../support/service.ts';
import { email } from '../delivery/support.ts';
import { watched } from './support.ts';

const EARLY = { stallWarning: '1m', stateWarning: '30m' };

test('a mail outage is one page with its count and a key, which is stored nowhere', async () => {
  const post = Object.assign(await mailServer(), { isDown: true });
  const { at, api, clock, submit, tick, health } = await watched({ settings: { ...EARLY, smtp: post.smtp } });
  const send = async (key) => api.settled(await submit({ key, recipients: [email()] }), ['purged']);
  for (const key of ['PUPIL-<!channel>', 'b']) await send(key);
  expect(await tick()).toEqual([]);
  clock.skip(MINUTE + 1000);
  const [{ text, data }, ...more] = await tick();
  expect([data.raised, more]).toMatchObject([[{ name: 'delivery_stalled', count: 2, key: ['PUPIL-<!channel>'] }], []]);
  expect(text).toMatch(/2 jobs have this cause.*"PUPIL-‹!channel›"/);

  await send('c');
  clock.skip(HOUR);
  expect([await tick(), await health()]).toMatchObject([[], { delivery: 'red', alerts: [{ count: 3 }] }]);
  expect(`${(await api('GET /v1/health/snapshots')).bytes}${(await api('GET /metrics')).bytes}`).not.toContain('PUPIL');
  expect(filesHolding(at('data'), 'PUPIL')).toEqual([]);
});

test('an outage pages although a full mailbox has paged already', async () => {
  const post = await mailServer({ onRecipient: () => refusal(452) });
  const settings = { ...EARLY, smtp: post.smtp, retryDelay: '10m', maxRetryDelay: '1h', maxDeliveryDelay: '1h' };
  const { api, clock, submit, tick } = await watched({ settings });
  async function pageFor(key) {
    const id = await submit({ key, recipients: [email()] });
    await expect.poll(async () => (await api(`GET /v1/jobs/${id}`)).body.deliveries[0]?.error).toBeTruthy();
    clock.skip(MINUTE + 1000);
    return (await tick()).flatMap(({ data }) => data.raised);
  }
  expect(await pageFor('full')).toMatchObject([{ key: ['full'], summary: expect.stringContaining('smtp_452') }]);
  post.isDown = true;
  expect(await pageFor('down')).toMatchObject([{ key: ['down'], summary: expect.stringContaining('paused') }]);
});

test('a recipient who was not reached pages until someone resends or dismisses', async () => {
  const post = await mailServer({ onRecipient: (address) => (address.startsWith('bad') ? refusal(550) : undefined) });
  const { api, submit, tick } = await watched({ settings: { smtp: post.smtp, alertKeys: false } });
  const jobs = [];
  for (const key of ['bad1', 'bad2'])
    jobs.push(await api.settled(await submit({ key, recipients: [email({ address: `${key}@home.example` })] })));
  const [page] = await tick();
  expect(page.data.raised).toMatchObject(jobs.map(({ id }) => ({ name: 'recipient_unreached', jobId: id })));
  expect(JSON.stringify(page)).not.toContain('bad1');
  await api(`POST /v1/deliveries/${jobs[0].deliveries[0].id}/resend`, { to: 'good@home.example' });
  expect(await tick()).toMatchObject([{ data: { firing: 1, raised: [] } }]);
  await api('POST /v1/deliveries/dismiss', { status: 'failed' });
  expect(await tick()).toMatchObject([{ type: 'alerts.resolved' }]);
});

test('the 26th job pages too, and all can be listed', async () => {
  const { api, clock, submit, tick } = await watched({ worker: false });
  for (let key = 0; key < 25; key++) await submit({ key: `k${key}` });
  clock.skip(20 * MINUTE);
  const last = await submit({ key: 'last' });
  clock.skip(22 * HOUR + 50 * MINUTE);
  expect(await tick()).toMatchObject([{ data: { firing: 25 } }]);
  clock.skip(20 * MINUTE);
  expect(await tick()).toMatchObject([{ data: { firing: 26, raised: [{ jobId: last, key: ['last'] }] } }]);
  const { alerts, next } = (await api('GET /v1/health/alerts?limit=25')).body;
  expect([alerts.length, (await api(`GET /v1/health/alerts?after=${next}`)).body]).toMatchObject([
    25,
    { alerts: [{ jobId: last }], next: null },
  ]);
});

test('a service without a worker pages for the jobs that wait', async () => {
  const [clock, pager] = [skippingClock(), await hookServer()];
  const service = await serviceIn(scratch(), {
    settings: { alertUrl: pager.url, lease: '24h' },
    parts: { clock },
    worker: false,
  });
  await (await service.as('admin'))('POST /v1/packets', packetForm());
  clock.skip(2 * MINUTE);
  await expect
    .poll(() => pager.calls.map(({ body }) => JSON.parse(body).data.raised))
    .toMatchObject([[{ name: 'no_worker', count: 1 }]]);
});

test('jobs that one error parks are one alert, and a job that an interrupted run left is stalled', async () => {
  const { at, clock, health } = await watched({ settings: EARLY, worker: false });
  const stopper = new AbortController();
  const signer = watchedSigner(() => Promise.reject(new Error('Broken.')));
  const chancery = await openIn(at, { unknownRetries: 0 }, { signer });
  const [a, b, c] = ['a', 'b', 'c'].map((name) => at.write(`${name}.pdf`, contract(name)));
  await chancery.seal([a, b], { passwords: ['secret'] });
  const secrets = { fetch: () => Promise.reject(stopper.abort() ?? new JobError('interrupted', 'Stopped.')) };
  await expect(chancery.seal(c, { secrets, signal: stopper.signal })).rejects.toThrow();
  expect((await health()).alerts).toMatchObject([{ name: 'job_parked', count: 2 }]);
  expect(await all(chancery.alerts.list())).toHaveLength(2);
  clock.skip(31 * MINUTE);
  expect((await health()).alerts).toMatchObject([{ name: 'job_parked' }, { name: 'job_stalled', count: 1 }]);
});

test("a process that has missed a rotation still pages, without the job's key", async () => {
  const { at, clock, submit, tick } = await watched({ settings: EARLY, worker: false });
  await submit();
  await (await openIn(at, { lease: '1s' })).keys.rotateMaster();
  clock.skip(2 * MINUTE);
  expect(JSON.stringify(await tick())).toMatch(/"name":"no_worker"[^}]*"key":null/);
});

test('an outage counts the newest packet too, and pages again when the server comes back and refuses the login', async () => {
  const post = Object.assign(await mailServer({ onAuth: (_, __, done) => done(refusal(535, '5.7.8 No')) }), {
    isDown: true,
  });
  const smtp = { ...post.smtp, user: 'office', passwordFile: scratch().write('password', 'old') };
  const { api, clock, submit, tick, health } = await watched({ settings: { ...EARLY, smtp } });
  for (const key of ['a', 'b']) {
    const id = await submit({ key, recipients: [email()] });
    await api.settled(id, ['purged']);
    await expect
      .poll(async () => key === 'b' || (await api(`GET /v1/jobs/${id}`)).body.deliveries[0].error)
      .toBeTruthy();
    clock.skip(35_000);
  }
  const [down] = await tick();
  expect(down.text).toMatch(/no connection to the mail server.*2 jobs have this cause.*#delivery_stalled\.$/);

  post.isDown = false;
  clock.skip(MINUTE);
  await expect.poll(async () => (await health()).alerts[0].summary).toContain('smtp_535');
  const [refused] = await tick();
  expect(refused.data.raised).toMatchObject([{ name: 'delivery_stalled', count: 2 }]);
  expect(refused.text).toContain('the mail server refuses our login (smtp_535 5.7.8)');
  expect(refused.text).not.toContain('→');
});

test('a page and the command count alerts, and not the jobs behind them', async () => {
  const post = await mailServer({ onRecipient: () => refusal(550) });
  const { at, api, clock, submit, tick } = await watched({ settings: { ...EARLY, smtp: post.smtp } });
  await api.settled(await submit({ key: 'refused', recipients: [email()] }));
  post.isDown = true;
  for (const key of ['a', 'b', 'c']) await api.settled(await submit({ key, recipients: [email()] }), ['purged']);
  clock.skip(MINUTE + 1000);
  expect((await tick()).at(-1).text).toMatch(/3 jobs have this cause.* 1 other alert is firing\.$/);
  const env = { CHANCERY_CONFIG: at.write('early.json', '{ "stallWarning": "1ms" }') };
  const { stdout } = await commandIn(at, { env })('alerts');
  expect(stdout).toContain(' 2 alerts firing.');
  expect(stdout).not.toContain('Stalled at');
});
