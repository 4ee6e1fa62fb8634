import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { parse } from 'csv-parse/sync';
import pMap from 'p-map';
import { expect, onTestFinished } from 'vitest';
import { linksIn } from '../features/delivery/support.ts';
import { DAY, MINUTE, skippingClock } from '../support/clock.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { hookServer } from '../support/hooks.ts';
import { all, openIn } from '../support/library.ts';
import { mailpit } from '../support/mail.ts';
import { example } from '../support/manual.ts';
import { pagesNamed } from '../support/packets.ts';
import { needing } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';

const PUPILS = Array.from({ length: 300 }, (_, index) => `S${String(index).padStart(3, '0')}`);
const BROWSER = { accept: 'text/html' };
const offer = pagesNamed('Offer', 1);

/** Stands before the mail server. It can be down, and refuses as Google does once `quota` mails have begun. */
async function provider({ port }) {
  const state = { isDown: true, quota: 100, refusals: 0 };
  const server = createServer((client) => {
    if (state.isDown) return client.destroy();
    const behind = connect(port, '127.0.0.1');
    for (const socket of [client, behind]) socket.setNoDelay().on('error', () => {});
    behind.pipe(client).on('close', () => behind.destroy());
    client.on('data', (chunk) => {
      if (!chunk.toString().startsWith('MAIL FROM') || state.quota-- > 0) return behind.write(chunk);
      state.refusals++;
      client.write('550 5.4.5 Daily user sending limit exceeded.\r\n');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(state, { port: server.address().port });
}

needing('mailpit')(
  "the guide's 300 packets reach their readers through an outage, a quota, bounces and corrections",
  async () => {
    const [at, clock, pager] = [scratch(), skippingClock(), await hookServer()];
    const inbox = await mailpit(at);
    const front = await provider(inbox.smtp);
    const smtp = { ...inbox.smtp, port: front.port };
    const settings = {
      smtp,
      alertUrl: pager.url,
      retryDelay: '1s',
      lease: '24h',
      linkLifetime: '1d',
      rateLimit: 100_000,
    };
    const service = await serviceIn(at, { settings, parts: { clock } });
    const api = await service.as('admin');
    async function send(pupil, changes = '{}') {
      const packet = [example('docs/sending.md', 'Send'), changes].map((text) =>
        JSON.parse(text.replaceAll('S006', pupil).replaceAll('s006', pupil.toLowerCase())),
      );
      return (await api('POST /v1/packets', form({ packet: Object.assign(...packet), offer }))).body.id;
    }
    const correct = (pupil) => send(pupil, example('docs/sending.md', 'Correct a packet'));
    const list = async (status) => (await api(`GET /v1/deliveries?limit=500&status=${status}`)).body.deliveries;
    const until = (status, count) =>
      expect.poll(async () => (await list(status)).length, { interval: 250, timeout: 240_000 }).toBe(count);
    const pages = (name) =>
      pager.calls.flatMap(({ body }) => JSON.parse(body).data.raised ?? []).filter((alert) => alert.name === name);
    const mailsTo = async (address, count) => {
      await expect.poll(() => inbox.count(address)).toBe(count);
      return inbox.mails(address);
    };

    // The outage pages once. One packet is replaced before its mail leaves.
    const jobs = await pMap(PUPILS, (pupil) => send(pupil), { concurrency: 8 });
    await until('waiting', 300);
    const [first] = await list('waiting');
    clock.skip(Math.max(Date.parse(first.createdAt) + 90_000 - clock.now(), 0));
    await expect.poll(() => pages('delivery_stalled')).toMatchObject([{ key: first.key }]);
    await correct('S001');
    await until('withdrawn', 1);
    await until('waiting', 300);

    // The quota stops mail without failing any.
    front.isDown = false;
    clock.skip(MINUTE);
    await until('sent', 100);
    await expect.poll(() => front.refusals).toBeGreaterThan(0);
    expect(await list('failed')).toEqual([]);
    front.quota = Infinity;
    clock.skip(MINUTE);
    await until('sent', 300);
    expect([await inbox.count(), await inbox.count('s001@home.example')]).toEqual([300, 1]);

    // Three bounce. Two addresses are corrected, and the third is dismissed.
    for (const pupil of ['s002', 's003', 's004']) {
      const [{ messageId }] = await mailsTo(`${pupil}@home.example`, 1);
      await api('POST /v1/callbacks', { id: pupil, messageId, status: 'bounced' });
    }
    clock.skip(MINUTE);
    await expect
      .poll(() =>
        pages('recipient_unreached')
          .map(({ key }) => key[0])
          .sort(),
      )
      .toEqual(['S002', 'S003', 'S004']);
    for (const { id, key } of (await list('bounced')).filter(({ key }) => key[0] !== 'S004'))
      await api(`POST /v1/deliveries/${id}/resend`, { to: `mother-${key[0]}@home.example`.toLowerCase() });
    await api('POST /v1/deliveries/dismiss', { status: 'bounced' });
    const [resent] = await mailsTo('mother-s002@home.example', 1);
    expect(resent.subject).toBe('An offer for Zoë');
    await mailsTo('mother-s003@home.example', 1);
    expect((await api('GET /v1/health')).body).toMatchObject({ delivery: 'green' });

    // One is replaced after its mail has left.
    const [wrong] = await mailsTo('s006@home.example', 1);
    await correct('S006');
    await mailsTo('s006@home.example', 2);
    expect(await (await fetch(linksIn(wrong)[0], { headers: BROWSER })).text()).toContain('replaced');

    // A parent renews an expired link, and downloads.
    clock.skip(DAY + MINUTE);
    const [expired] = linksIn((await mailsTo('s005@home.example', 1))[0]);
    expect((await fetch(expired)).status).toBe(410);
    await fetch(expired, { method: 'POST', headers: BROWSER, body: new URLSearchParams({ renew: '1' }) });
    const [renewed] = await mailsTo('s005@home.example', 2);
    expect(await (await fetch(linksIn(renewed)[0])).text()).toMatch(/^%PDF/);
    await until('downloaded', 1);
    await service.close();

    const chancery = commandIn(at);
    const csv = (await chancery('deliveries', 'list', '--status', 'not-downloaded', '--csv')).stdout;
    const waiting = parse(csv, { bom: true, columns: true }).map(({ key }) => key.split(' / ')[0]);
    expect(waiting.sort()).toEqual(PUPILS.filter((pupil) => pupil !== 'S005'));

    expect(await chancery('retention', 'erase', '--subject', 'S006')).toMatchObject({ status: 0 });
    const library = await openIn(at);
    expect(await all(library.jobs.list({ subject: 'S006' }))).toMatchObject([
      { id: jobs[6], key: null },
      { key: null },
    ]);
    expect(await all(library.jobs.list({ search: 's006@home.example' }))).toEqual([]);
    const signed = (await all(library.audit.export()))
      .filter(({ to }) => to === 'committed')
      .map(({ documentId }) => documentId);
    expect([signed.length, new Set(signed).size]).toEqual([302, 302]);
  },
  600_000,
);
