import { expect, test } from 'vitest';
import { filesHolding, scratch } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { pagesNamed, TEMPLATE } from '../../support/packets.ts';
import { download, email, linksIn, setUp, webhook } from './support.ts';

test('no name, address, key, password, text or link reaches the logs, metrics, events or data directory', async () => {
  const at = scratch();
  const post = await mailServer({
    onAuth: ({ username }, _, done) => done(null, { user: username }),
    onRecipient: (address) => address.includes('gone') && refusal(550, `${address} is unknown`),
  });
  const hooks = await hookServer((count) => (count === 1 ? [500, {}, 'MARKER answer'] : undefined));
  const smtp = { ...post.smtp, user: 'MARKER-user', passwordFile: at.write('password', 'MARKER-smtp') };
  const { api, service, outcome, submit } = await setUp({ smtp }, { at });
  await api('POST /v1/templates', TEMPLATE);
  const { secret } = (await api('POST /v1/webhooks', { url: `${hooks.url}/MARKER-endpoint` })).body;

  const to = (name, more) =>
    email({
      address: `MARKER-${name}@home.example`,
      name: 'MARKER name',
      subject: 'MARKER subject',
      message: 'MARKER words',
      ...more,
    });
  const marked = (key, password = 'MARKER-password') => ({
    key: ['MARKER-key', key],
    documents: [{ id: 'only', password: { password } }],
    template: 'northfield@3',
    fields: { student: 'MARKER student' },
    outputs: [{ name: 'MARKER-file', merge: ['only'] }],
    reference: 'MARKER reference',
  });
  const pdf = pagesNamed('MARKER-text', 1, { encryption: { revision: 6, user: 'MARKER-password' } });
  const jobs = [
    await outcome([to('link'), to('file', { attach: true }), webhook(`${hooks.url}?MARKER`)], marked('a'), pdf),
    await outcome([to('gone')], marked('b'), pdf),
    await outcome([to('never')], marked('c'), Buffer.from('MARKER, and no PDF')),
    await outcome([to('never')], marked('e', 'MARKER-wrong'), pdf),
  ];
  expect(jobs.map(({ errorClass }) => errorClass)).toEqual([null, 'delivery_failed', 'not_pdf', 'wrong_password']);
  expect((await submit([email({ address: 'MARKER' })], marked('d'), pdf)).status).toBeGreaterThanOrEqual(400);
  const [link] = post.mails.flatMap((mail) => linksIn(mail) ?? []);
  await download(link);
  await download(`${link}MARKER`);
  const visits = [
    await api('GET /v1/jobs?key=MARKER-key&key=a'),
    await api(`GET /v1/jobs/${jobs[0].id}/artifacts/MARKER-file.pdf`),
    await api('POST /v1/callbacks', {
      id: 'MARKER-id',
      messageId: post.mails[0].messageId,
      status: 'bounced',
      why: 'MARKER',
    }),
    await api('GET /metrics'),
    await api('GET /v1/events?limit=500'),
  ];
  expect(visits.map(({ status }) => status)).toEqual(Array(5).fill(200));

  const markers = ['MARKER', 'marker', 'home.example', link.split('/').at(-1), secret, api.token];
  expect(filesHolding(at('data'), ...markers)).toEqual([]);
  await service.close();
  expect(filesHolding(at('data'), ...markers)).toEqual([]);
  expect(service.logged.length).toBeGreaterThan(10);
  const told = [...service.logged, ...visits.slice(-2).map(({ bytes }) => bytes)].join('\n');
  expect(markers.filter((marker) => told.includes(marker))).toEqual([]);
});
