import { randomBytes } from 'node:crypto';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { ADAPTERS } from '../../../src/adapters/open.ts';
import { JobError } from '../../../src/core/errors.ts';
import { DAY, HOUR, MINUTE, skippingClock } from '../../support/clock.ts';
import { sha256 } from '../../support/folders.ts';
import { hookServer, verified } from '../../support/hooks.ts';
import { openIn } from '../../support/library.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { TEMPLATE } from '../../support/packets.ts';
import { makePdf, page, stream } from '../../support/pdf.ts';
import { download, email, linksIn, setUp, webhook } from './support.ts';

const BROWSER = { accept: 'text/html,application/xhtml+xml,*/*;q=0.8' };
const outputs = ['fees', 'rules', 'medical'].map((name) => ({ name, merge: ['only'] }));

async function open(url, form = undefined, headers = {}) {
  const body = form && new URLSearchParams(form);
  const response = await fetch(url, { method: form ? 'POST' : 'GET', body, headers: { ...BROWSER, ...headers } });
  return { status: response.status, headers: response.headers, text: await response.text() };
}
const saying = (status, words) => ({ status, text: expect.stringContaining(words) });
const renew = (url) => open(url, { renew: '1', address: 'other@home.example' });

async function school(settings = {}, parts = {}, server = {}) {
  const [post, clock] = [await mailServer(server), skippingClock({ wakes: false })];
  const office = await setUp({ smtp: post.smtp, linkLifetime: '1h', ...settings }, { parts: { clock, ...parts } });
  async function mail(index) {
    await expect.poll(() => post.mails.length).toBeGreaterThan(index);
    return post.mails[index];
  }
  /** Closing waits for what is still being recorded. */
  async function finalStatuses() {
    await office.service.close();
    const statuses = {};
    for await (const { address, status } of (await openIn(office.at)).deliveries.list()) statuses[address] = status;
    return statuses;
  }
  return { ...office, post, clock, mail, finalStatuses, link: async (index) => linksIn(await mail(index))[0] };
}

test("a browser gets a page of the recipient's own documents, and a program gets the PDF", async () => {
  const { api, outcome, events, link } = await school();
  const job = await outcome([email({ outputs: ['fees', 'rules'], subject: '<b>Zoë</b>' })], { outputs });
  const url = await link(0);
  const { status, text, headers } = await open(url);
  expect([status, text.match(/\w+\.pdf/g)]).toEqual([200, ['fees.pdf', 'rules.pdf']]);
  expect(text).not.toMatch(/<b>Z|href|action=|<script/);
  expect(Object.fromEntries(headers)).toMatchObject({ 'cache-control': 'no-store', 'referrer-policy': 'no-referrer' });
  expect(JSON.stringify(await events(job.id))).not.toContain('downloaded');

  expect(sha256(await download(url))).toBe(job.artifacts[0].sha256);
  expect((await open(url, { file: '1' })).headers.get('content-disposition')).toContain('rules.pdf');
  expect((await open(url, { file: '2' })).status).toBe(404);
  const [made] = (await api(`POST /v1/jobs/${job.id}/links`)).body.links;
  expect((await open(`${made.url}?file=2`)).headers.get('content-disposition')).toContain('fees.pdf');

  await api(`DELETE /v1/jobs/${job.id}/links?link=${job.deliveries[0].id}.1`);
  expect((await open(url)).text).not.toContain('rules.pdf');
  expect((await open(url, { file: '1' })).status).toBe(404);
});

test("ranges add up across a reminder's links, and the whole is announced once", async () => {
  const { api, at, outcome, mail, until, events } = await school();
  const hook = await hookServer();
  const { secret } = await (await openIn(at)).webhooks.add(hook.url, { events: ['delivery.downloaded'] });
  const { id, deliveries } = await outcome([email({ outputs: ['fees', 'rules'] })], { outputs });
  await api('POST /v1/deliveries/remind', { job: id });
  const [first, reminder] = [await mail(0), await mail(1)];
  expect(reminder).toMatchObject({
    subject: 'Reminder: Your signed documents',
    text: expect.stringContaining('a reminder'),
  });
  await download(linksIn(first)[0]);
  await open(linksIn(first)[1], undefined, { accept: '*/*', range: 'bytes=100-' });
  for (const _ of [1, 2]) await open(linksIn(reminder)[1], undefined, { accept: '*/*', range: 'bytes=0-99' });
  await until(id, {
    deliveries: expect.arrayContaining([expect.objectContaining({ id: deliveries[0].id, status: 'downloaded' })]),
  });
  const told = () => hook.calls.map((call) => verified(call, secret)).filter(({ type }) => type.startsWith('delivery'));
  await expect
    .poll(told)
    .toMatchObject([{ type: 'delivery.downloaded', data: { delivery: { id: deliveries[0].id } } }]);
  expect((await events(id)).filter(({ action }) => action === 'received')).toHaveLength(1);
});

/** Hangs up after the first bytes. */
const cutOff = (url) =>
  new Promise((resolve) =>
    get(url, { agent: false }, (response) =>
      response.once('data', (chunk) => {
        response.destroy();
        resolve(chunk.length);
      }),
    ),
  );

test.each([300_000, 12_000_000])('only every byte of every file is a download, at %d bytes', async (size) => {
  const { outcome, post, finalStatuses } = await school();
  const objects = page('large');
  objects[3].Contents = [objects[3].Contents, '90 0 R'];
  objects[90] = stream({}, `%${randomBytes(size * 0.75).toString('base64')}\n`);
  const ranged = (url, range) => open(url, undefined, { accept: '*/*', range: `bytes=${range}` });
  const readers = {
    page: [(url) => open(url), 'sent'],
    head: [(url) => fetch(url, { method: 'HEAD' }), 'sent'],
    gap: [(url) => Promise.all([ranged(url, '0-98'), ranged(url, '100-')]), 'sent'],
    cut: [cutOff, 'sent'],
    resumed: [async (url) => ranged(url, `${await cutOff(url)}-`), 'downloaded'],
    whole: [download, 'downloaded'],
    closing: [
      (url) => new Promise((end) => get(url, { agent: false }, (body) => body.resume().on('end', end))),
      'downloaded',
    ],
  };
  const addressOf = (name) => `${name}@home.example`;
  await outcome(
    Object.keys(readers).map((name) => email({ address: addressOf(name) })),
    {},
    makePdf({ objects }),
  );
  for (const mail of post.mails) await readers[mail.recipients[0].split('@')[0]][0](linksIn(mail)[0]);
  expect(await finalStatuses()).toEqual(
    Object.fromEntries(Object.entries(readers).map(([name, [, status]]) => [addressOf(name), status])),
  );
});

test("one of two files, or a link made through the API, is no download, and a webhook's link is", async () => {
  const { api, outcome, link, finalStatuses } = await school();
  const hook = await hookServer();
  const { id } = await outcome([email(), webhook(hook.url, { outputs: ['fees'] })], { outputs });
  await download(await link(0));
  for (const { url } of (await api(`POST /v1/jobs/${id}/links`)).body.links) await download(url);
  expect(await open(JSON.parse(hook.calls[0].body).data.artifacts[0].url)).toMatchObject(saying(200, '%PDF'));
  expect(await finalStatuses()).toEqual({ 'zoe@home.example': 'sent', [hook.url]: 'downloaded' });
});

test('an expired link is renewed to the same address, within limits, and the new one counts', async () => {
  const { outcome, clock, link, mail, post, events, finalStatuses } = await school();
  const { id } = await outcome([email({ subject: 'Fees for Zoë' })]);
  const url = await link(0);
  expect(await renew(url)).toMatchObject(saying(200, 'packet.pdf'));
  clock.skip(HOUR);
  const expired = await open(url);
  expect(expired).toMatchObject(saying(410, 'Send me a new link'));
  expect(expired.text).not.toMatch(/Zoë|zoe@|packet\.pdf/);

  const answers = await Promise.all([renew(url), renew(url), renew(url)]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 429, 429]);
  expect(await mail(1)).toMatchObject({ recipients: ['zoe@home.example'], subject: 'New link: Fees for Zoë' });
  for (const [wait, status] of [
    [15 * MINUTE, 200],
    [15 * MINUTE, 200],
    [HOUR, 429],
    [DAY, 200],
  ]) {
    const count = post.mails.length;
    clock.skip(wait);
    expect((await renew(url)).status).toBe(status);
    if (status === 200) await mail(count);
  }
  expect((await events(id)).filter(({ reasonCode }) => reasonCode === 'renewal')).toHaveLength(4);
  await download(await link(4));
  expect(await finalStatuses()).toEqual({ 'zoe@home.example': 'downloaded' });
});

test.each([
  ['revoked', 'cancelled this link', ({ api, id }) => api(`DELETE /v1/jobs/${id}/links`)],
  ['revoked in part', 'Contact the sender', ({ api, id, to }) => api(`DELETE /v1/jobs/${id}/links?link=${to}.1`)],
  [
    'corrected',
    'cancelled this link',
    ({ api, to }) => api(`POST /v1/deliveries/${to}/resend`, { to: 'b@home.example' }),
  ],
  ['withdrawn', 'has withdrawn', ({ api, id }) => api(`POST /v1/jobs/${id}/withdraw`, { reason: 'Wrong fee' })],
  ['superseded', 'been replaced', ({ outcome }) => outcome([], { key: 'v2', supersedes: 'k' })],
  ['erased', 'been deleted', ({ api, id }) => api(`POST /v1/jobs/${id}/erase`)],
])('an old link of what was %s says so, and gets no renewal', async (_, words, end) => {
  const office = await school();
  const { id, deliveries } = await office.outcome([email()], { outputs });
  await end({ ...office, id, to: deliveries[0].id });
  office.clock.skip(HOUR);
  const url = await office.link(0);
  for (const answer of [await open(url), await renew(url), await open(url, { file: '0' })]) {
    expect(answer).toMatchObject(saying(410, words));
    expect(answer.text).not.toContain('<form');
  }
  expect(JSON.stringify(await office.events(id))).not.toContain('renewal');
});

test('the working page of a superseded job says that it was replaced', async () => {
  const { outcome, link } = await school();
  await outcome([email()]);
  await outcome([], { key: 'v2', supersedes: 'k' });
  expect(await open(await link(0))).toMatchObject({
    status: 200,
    text: expect.stringMatching(/replaced.*packet\.pdf/s),
  });
});

test('a damaged link, an outage and a rate limit each get a sentence that leaks nothing', async () => {
  let down = '';
  const failing =
    (name, method = undefined) =>
    (real) =>
      new Proxy(real, {
        get(_, key) {
          if (down === name && key === (method ?? key)) throw new JobError('unavailable', `The ${name} is down.`);
          return typeof real[key] === 'function' ? real[key].bind(real) : real[key];
        },
      });
  const { outcome, link } = await school(
    { rateLimit: 200 },
    {
      openStore: (...given) => ADAPTERS.openStore(...given).then(failing('database', 'read')),
      openBlobs: (...given) => ADAPTERS.openBlobs(...given).then(failing('vault')),
    },
  );
  await outcome([email()]);
  const url = await link(0);
  const root = url.replace(/\/[^/]+$/, '');
  async function says(words, ...request) {
    const { status, headers, text } = await open(...request);
    expect([status >= 400, text]).toEqual([true, expect.stringContaining(words)]);
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-type': 'text/html; charset=utf-8',
      'cache-control': 'no-store',
      'referrer-policy': 'no-referrer',
    });
  }
  for (const bad of [
    url.slice(0, -9),
    root,
    `${root}/`,
    `${url}/x`,
    `${url}%E0%A`,
    `${url}%00`,
    url + 'x'.repeat(1000),
  ])
    await says('incomplete', bad);
  await says('unvollständig', root, undefined, { 'accept-language': 'en;q=0.5,pl,de-AT;q=0.9' });
  await says('could not be understood', url, undefined, { cookie: 'a'.repeat(20_000) });
  for (down of ['vault', 'database']) await says('cannot be reached', url, { file: '0' });
  down = '';
  await Promise.all(Array.from({ length: 200 }, () => open(url)));
  await says('Too many requests', url);
});

test('a link is recorded once, however often its mail is tried', async () => {
  const { outcome, events } = await school({}, {}, { onMail: (_, count) => count < 3 && refusal(451) });
  const { id } = await outcome([email()]);
  expect((await events(id)).filter(({ action }) => action === 'link_made')).toHaveLength(1);
});

test("fields fill a recipient's words, which outlast the inputs", async () => {
  const { api, submit, outcome, mail, link, clock } = await school();
  await api('POST /v1/retention/policies', { name: 'brief', inputs: '1h', artifacts: '30d', events: '1y' });
  const words = {
    subject: 'Fees for {student}',
    message: '{fee} {{fee}} {other} { } {constructor}',
    downloadName: '{student}.pdf',
  };
  const fields = { student: '../Zoë "{fee}"', fee: 12 };
  const job = await outcome([email(words)], { fields, retention: 'brief' });
  expect(job.warnings).toEqual([]);
  await api(`POST /v1/jobs/${job.id}/deliveries`, email({ ...words, attach: true }));
  expect((await mail(1)).attachments).toMatchObject([{ filename: '_Zoë _{fee}_.pdf' }]);
  clock.skip(2 * HOUR);
  await api('POST /v1/retention/run');
  expect((await api(`GET /v1/jobs/${job.id}/events`)).body.events).toContainEqual(
    expect.objectContaining({ action: 'deletion_completed', retentionClass: 'inputs' }),
  );
  await api(`POST /v1/deliveries/${job.deliveries[0].id}/resend`);
  expect(await mail(2)).toMatchObject({
    subject: 'Fees for ../Zoë "{fee}"',
    text: expect.stringContaining('12 {{fee}} {other} { } {constructor}\n\n_Zoë _{fee}_.pdf'),
  });
  expect((await fetch(await link(2))).headers.get('content-disposition')).toContain('_Zoe _{fee}_.pdf');
  const long = await submit([email(words)], { key: 'long', fields: { student: 'x'.repeat(1001) } });
  expect(JSON.stringify(long.body)).toContain('over 1000 characters');
});

test.each([
  [{ language: 'es-MX' }, 'Sus documentos firmados', 'lang="es-MX" dir="ltr"'],
  [{ language: 'fr' }, 'Vos documents signés', 'lang="fr" dir="ltr"'],
  [{ language: 'DE-x' }, 'Ihre signierten Dokumente', 'lang="DE-x" dir="ltr"'],
  [{ language: 'pl' }, 'Your signed documents', 'lang="en" dir="ltr"'],
  [{ language: 'he', words: { subject: 'המסמכים שלך' } }, 'המסמכים שלך', 'lang="he" dir="rtl"'],
])('the mail and page follow a template with %j', async (speech, subject, attributes) => {
  const { api, outcome, mail, link } = await school();
  await api('POST /v1/templates', { ...TEMPLATE, footer: undefined, ...speech });
  await outcome([email()], { template: 'northfield' });
  expect(await mail(0)).toMatchObject({ subject, html: expect.stringContaining(attributes) });
  expect((await open(await link(0))).text).toMatch(new RegExp(`${attributes}.*${subject}</h1>`, 's'));
});

test("a mistake in a template's words is named", async () => {
  const { api } = await setUp();
  const add = async (words) => (await api('POST /v1/templates', { ...TEMPLATE, words })).body.detail;
  expect(await add({ greeting: 'Hi {student}' })).toContain('{name}');
  expect(await add({ greting: 'Hi' })).toContain('greting');
});
