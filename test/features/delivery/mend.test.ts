import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { all, openIn } from '../../support/library.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { pagesNamed, single } from '../../support/packets.ts';
import { download, email, linksIn, setUp } from './support.ts';

const statusesOf = async (api, query = '') =>
  (await api(`GET /v1/deliveries?${query}`)).body.deliveries.map(({ address, status }) => `${address} ${status}`);
const bounce = (api, { id }) => api('POST /v1/callbacks', { id, messageId: id, status: 'bounced' });
const refusing = (bad) => mailServer({ onRecipient: (address) => (address === bad ? refusal(550) : undefined) });

test('a refused address is corrected once, with the same words and no new signature', async () => {
  const post = await refusing('zoe@hom.example');
  const { api, outcome, job, service } = await setUp({ smtp: post.smtp });
  const first = await outcome([email({ address: 'zoe@hom.example', name: 'Zoë', message: 'Welcome.' })]);
  expect(first).toMatchObject({ state: 'rejected', reached: false, reason: expect.stringContaining('resend') });
  expect((await api('GET /v1/jobs?reached=false')).body.jobs).toMatchObject([{ id: first.id }]);

  const resend = `POST /v1/deliveries/${first.deliveries[0].id}/resend`;
  expect((await (await service.as('operator'))(resend, { to: 'zoe@home.example' })).status).toBe(403);
  expect((await api(resend, { to: 'not an address' })).status).toBe(400);
  const answers = [await api(resend, { to: 'zoe@home.example' }), await api(resend, { to: 'Zoe@home.example' })];
  expect(answers[1].body.deliveries[0].id).toBe(answers[0].body.deliveries[0].id);
  await expect.poll(() => statusesOf(api)).toEqual(['zoe@home.example sent']);
  expect(post.mails).toMatchObject([{ text: expect.stringMatching(/Zoë.*Welcome\./s) }]);
  expect(await job(first.id)).toMatchObject({ state: 'rejected', reached: true, resultSha256: first.resultSha256 });
  expect((await api('GET /v1/jobs?reached=false')).body.jobs).toEqual([]);
  expect((await api('GET /v1/jobs?reached=true')).body.jobs).toHaveLength(1);
});

test('a correction ends the links that went to the wrong address, and can still deliver a waiting job', async () => {
  const post = await mailServer({
    onRecipient: (address) => (address === 'full@home.example' ? refusal(452) : undefined),
  });
  const { api, send, until, job } = await setUp({ smtp: post.smtp, maxDeliveryDelay: '20ms' });
  const id = await send([email({ address: 'stranger@home.example' }), email({ address: 'full@home.example' })]);
  await until(id, { state: 'purged', deliveries: [{ status: 'sent' }, { error: 'smtp_452' }] });
  for (const [index, delivery] of (await job(id)).deliveries.entries())
    await api(`POST /v1/deliveries/${delivery.id}/resend`, { to: `parent${index}@home.example` });
  await until(id, { state: 'delivered', reached: true });
  const answers = await Promise.all(
    post.mails.map(async (mail) => [mail.recipients[0], (await fetch(linksIn(mail)[0])).status]),
  );
  expect(Object.fromEntries(answers)).toEqual({
    'stranger@home.example': 410,
    'parent0@home.example': 200,
    'parent1@home.example': 200,
  });
});

test('the command lists a batch for a spreadsheet, resends by a filter once, and dismisses', async () => {
  const [at, post] = [scratch(), await refusing('gone@home.example')];
  at.write('data/config.json', JSON.stringify({ smtp: post.smtp, publicUrl: 'https://docs.school.example' }));
  at.write('a.pdf', pagesNamed('text', 1));
  const recipients = {
    a: [email({ name: '=cmd()' }), email({ name: '=cmd()', address: 'ZOE@home.example' })],
    b: [email({ address: 'gone@home.example' })],
    c: [email({ address: 'nurse@school.example', attach: true })],
  };
  for (const key of 'abc')
    at.write(`${key}.json`, JSON.stringify(single('a.pdf', { key: [key, 1], recipients: recipients[key] })));
  const chancery = commandIn(at);
  const batch = /--batch (\S+)/.exec((await chancery('packet', 'a.json', 'b.json', 'c.json')).stderr)[1];
  expect(post.mails).toHaveLength(2);

  const filter = ['--batch', batch, '--status', 'not-downloaded'];
  const rows = parse((await chancery('deliveries', 'list', ...filter, '--csv')).stdout, { bom: true, columns: true });
  expect(rows.sort((x, y) => x.key.localeCompare(y.key))).toMatchObject([
    { key: 'a / 1', name: "'=cmd()", status: 'sent', sentAt: expect.stringMatching(/Z$/) },
    { key: 'b / 1', status: 'failed', error: 'smtp_550' },
  ]);
  expect(await chancery('deliveries', 'resend', ...filter)).toMatchObject({ status: 1 });
  const library = await openIn(at);
  await library.deliveries.resend({ batch, status: 'not-downloaded' });
  expect(post.mails).toHaveLength(3);
  const { deliveries, skipped } = await library.deliveries.dismiss({ batch });
  expect([deliveries.map(({ address }) => address), skipped.length]).toEqual([['gone@home.example'], 2]);
  expect(await all(library.batches.list())).toMatchObject([{ id: batch, delivered: 2, rejected: 1 }]);

  const [link] = await library.links.create({ key: ['a', '1'] });
  expect(link.url).toMatch(/^https:\/\/docs\.school\.example\/d\//);
  expect(await library.links.revoke({ key: ['a', '1'] }, link.id)).toBe(1);
  await expect(all(library.deliveries.list({ batch: 'none' }))).rejects.toThrow('No batch');
});

test('remindAfter reminds once, and not whoever has bounced or has attachments', async () => {
  const post = await mailServer();
  const { api, outcome, job, service } = await setUp({ smtp: post.smtp, lease: '1s' });
  const recipients = [
    email(),
    email({ address: 'b@home.example', attach: true }),
    email({ address: 'c@home.example', remindAfter: '1h' }),
  ];
  const { id, deliveries } = await outcome(recipients, { remindAfter: '1ms' });
  await expect.poll(() => post.mails.length).toBe(4);
  expect(post.mails[3].recipients).toEqual(['zoe@home.example']);
  expect((await fetch(linksIn(post.mails[3])[0], { method: 'HEAD' })).status).toBe(200);

  await bounce(api, deliveries[2]);
  const { body } = await (await service.as('operator'))('POST /v1/deliveries/remind', { job: id });
  expect(body).toMatchObject({
    deliveries: [{ purpose: 'reminder' }],
    skipped: [{}, { reason: expect.stringContaining('bounced') }],
  });
  expect((await job(id)).deliveries).toHaveLength(4);
  expect(await statusesOf(api, 'status=bounced')).toEqual(['c@home.example bounced']);
  expect(await statusesOf(await service.as('admin', 'other'))).toEqual([]);
  const { next } = (await api('GET /v1/deliveries?limit=2')).body;
  expect(await statusesOf(api, `after=${next}`)).toEqual(['c@home.example bounced']);
});

test('no reminder brings back revoked links, and a resend does', async () => {
  const post = await mailServer();
  const { api, outcome, until } = await setUp({ smtp: post.smtp, maxDeliveryDelay: '20ms' });
  const { id, deliveries } = await outcome([email()]);
  const remind = async () => (await api('POST /v1/deliveries/remind', { job: id })).body;
  post.isDown = true;
  await remind();
  await until(id, { deliveries: [{}, { purpose: 'reminder', error: expect.any(String) }] });
  await api(`DELETE /v1/jobs/${id}/links?link=${deliveries[0].id}.0`);
  await until(id, { deliveries: [{}, { state: 'failed', error: 'link_revoked' }] });
  post.isDown = false;
  expect(await remind()).toMatchObject({ deliveries: [], skipped: [{ reason: expect.stringContaining('revoked') }] });

  for (const count of [2, 3]) {
    await api('POST /v1/deliveries/resend', { job: id });
    await expect.poll(() => statusesOf(api)).toEqual(['zoe@home.example sent']);
    expect(post.mails).toHaveLength(count);
    expect((await fetch(linksIn(post.mails.at(-1))[0], { method: 'HEAD' })).status).toBe(200);
    await api(`DELETE /v1/jobs/${id}/links`);
  }
});

test('an empty batch or job is refused, and does not stand for everybody', async () => {
  const post = await mailServer();
  const { at, api, outcome } = await setUp({ smtp: post.smtp });
  await outcome([email()]);
  expect((await api('POST /v1/deliveries/remind', { job: '', status: 'sent' })).status).toBe(400);
  expect(await commandIn(at)('deliveries', 'list', '--batch', '', '--status', 'sent')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('empty'),
  });
  expect(post.mails).toHaveLength(1);
});

test('the command fails if a resend is refused, though its recipient had downloaded', async () => {
  let answer: Error | undefined;
  const post = await mailServer({ onRecipient: () => answer });
  const { at, outcome, until, service } = await setUp({ smtp: post.smtp });
  const { id } = await outcome([email()]);
  await download(linksIn(post.mails[0])[0]);
  await until(id, { deliveries: [{ status: 'downloaded' }] });
  await service.close();
  answer = refusal(550);
  at.write('data/config.json', JSON.stringify({ smtp: post.smtp }));
  expect(await commandIn(at)('deliveries', 'resend', '--job', id)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('smtp_550'),
  });
});
