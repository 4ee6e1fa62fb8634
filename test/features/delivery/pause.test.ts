import { expect, test } from 'vitest';
import { providerIdIn, readRefusal } from '../../../src/features/delivery/smtp-replies.ts';
import { HOUR, skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { mailServer, refusal, silence } from '../../support/mail.ts';
import { email, sender, setUp } from './support.ts';

const several = (count, name = 'parent') =>
  Array.from({ length: count }, (_, index) => email({ address: `${name}${index}@home.example` }));
const pauses = ({ logged }) => logged.map((line) => JSON.parse(line)).filter(({ msg }) => /^mail /.test(msg));

test.each([
  ['550 5.4.5 Daily user sending limit exceeded. - gsmtp', 'DATA', true],
  ['554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException; Failed', 'DATA', true],
  ['554 5.2.252 SendAsDenied; a@b.example not allowed to send as c@b.example', 'DATA', true],
  ['530 5.7.0 Authentication required', 'RCPT TO', true],
  ['550 No', 'MAIL FROM', true],
  ['553 5.7.1 <a@b.example>: Sender address rejected: not owned by user', 'RCPT TO', true],
  ['454 Throttling failure: Daily message quota exceeded', 'DATA', true],
  ['554 Message rejected: Email address is not verified.', 'DATA', true],
  ['550 The from address does not match a verified Sender Identity.', 'DATA', true],
  ['552 5.3.4 Message size exceeds fixed limit', 'MAIL FROM', false],
  ['552 5.2.2 Mailbox quota exceeded', 'RCPT TO', false],
  ['550 5.1.1 No such user', 'RCPT TO', false],
  ['550 <SendAsDenied@home.example> is unknown', 'RCPT TO', false],
])('"%s" after %s pauses all mail: %s', (reply, command, pausesMail) => {
  const outcome = pausesMail ? 'transient' : 'permanent';
  expect(readRefusal(Number(reply.slice(0, 3)), reply, command, 'recipient')).toMatchObject({ pausesMail, outcome });
});

test.each([
  ['250 Ok 01000173eb26d8c0-1c8e57ef-ebe0-000000', '01000173eb26d8c0-1c8e57ef-ebe0-000000'],
  ['250 Ok: queued as euo2iKxdSay_F4YE4--I7A', 'euo2iKxdSay_F4YE4--I7A'],
  ['250 2.0.0 OK  1700000000 d9443c01a7336-2a1sm5.12 - gsmtp', 'd9443c01a7336-2a1sm5.12'],
  ['250 2.0.0 OK <a1@school.example> [Hostname=AM0.prod.outlook.com]', 'a1@school.example'],
  ['250 OK id=1rXyzA-0003Ab-2c', '1rXyzA-0003Ab-2c'],
  ['250 2.0.0 Message accepted for delivery', undefined],
])('the id in "%s" is %s', (reply, id) => expect(providerIdIn(reply)).toBe(id));

test('a quota pauses all mail without spending attempts, and the rest follow a probe that passes', async () => {
  let isSpent = true;
  const post = await mailServer({ onMail: () => isSpent && refusal(550, '5.4.5 Daily user sending limit exceeded') });
  const { service, send, until, events, job } = await setUp({ smtp: post.smtp, maxDeliveryDelay: '20ms' });
  const id = await send(several(2));
  await expect.poll(() => post.mails.length).toBeGreaterThan(5);
  expect((await job(id)).deliveries).toMatchObject(Array(2).fill({ status: 'waiting', smtpStatus: '5.4.5' }));
  isSpent = false;
  await until(id, { state: 'delivered', deliveries: Array(2).fill({ attempts: 1, smtpStatus: null }) });
  const deferrals = (await events(id)).filter(({ action }) => action === 'send_deferred');
  expect(deferrals).toMatchObject(Array(2).fill({ reasonCode: 'smtp_550' }));
  await expect
    .poll(() => pauses(service))
    .toMatchObject([{ msg: 'mail paused', code: 'smtp_550', smtpStatus: '5.4.5' }, { msg: 'mail resumed' }]);
});

test('a refused login holds back the command too, and a probe that its recipient refuses ends the pause', async () => {
  const [at, clock] = [scratch(), skippingClock()];
  let [logins, isLocked] = [0, true];
  const post = await mailServer({
    onAuth: (_, __, done) => (++logins && isLocked ? done(refusal(535)) : done(null, { user: 'office' })),
    onRecipient: (address) => address.startsWith('gone') && refusal(550, '5.1.1 Unknown'),
  });
  const smtp = { ...post.smtp, user: 'office', passwordFile: at.write('password', 'secret') };
  const settings = { smtp, retryDelay: '10m', maxDeliveryDelay: '10m' };
  const { service, send, until, job } = await setUp(settings, { at, parts: { clock } });
  const first = await send(several(1, 'gone'));
  await until(first, { deliveries: [{ error: 'smtp_535', state: 'pending', attempts: 0 }] });
  const second = await send(several(3), { key: 'second' });
  await until(second, { state: 'purged' });
  const chancery = await openIn(at, settings);
  const { deliveries } = await chancery.deliveries.resend((await job(second)).deliveries[0].id);
  expect([deliveries[0].status, logins]).toEqual(['waiting', 1]);

  isLocked = false;
  clock.skip(21_000);
  await until(second, { state: 'delivered' });
  await until(first, { errorClass: 'delivery_failed', deliveries: [{ smtpStatus: '5.1.1', attempts: 1 }] });
  await expect.poll(() => pauses(service).at(-1)).toMatchObject({ msg: 'mail resumed' });
});

test('a paused message fails only when its time is up, and a pause with nothing to send ends', async () => {
  const [post, clock] = [await mailServer(), skippingClock()];
  post.isDown = true;
  const { service, send, until } = await setUp({ smtp: post.smtp }, { parts: { clock } });
  const id = await send([email()], { deadline: '1h' });
  await expect.poll(() => pauses(service)).toContainEqual(expect.objectContaining({ msg: 'mail paused' }));
  clock.skip(HOUR);
  await until(id, { errorClass: 'deadline_exceeded' });
  clock.skip(HOUR);
  await expect.poll(() => pauses(service).at(-1).msg).toBe('mail resumed');
});

test.each([
  [undefined, 8],
  [3, 2],
])("with connections %s, one tenant's hanging recipients hold no other's mail", async (connections, held) => {
  let hanging = 0;
  const post = await mailServer({ onRecipient: (address) => address.startsWith('slow') && ++hanging && silence() });
  const { service, send } = await setUp({ smtp: { ...post.smtp, connections } });
  await send(several(16, 'slow'));
  await expect.poll(() => hanging).toBe(held);
  expect((await sender(await service.as('admin', 'other')).outcome([email()])).state).toBe('delivered');
  expect(hanging).toBe(held);
});

test('tenants take turns at the rate, and a mail that waits for it is withdrawn at once', async () => {
  const [post, clock] = [await mailServer(), skippingClock()];
  const { api, service, send, job } = await setUp({ smtp: { ...post.smtp, rateLimit: 1 } }, { parts: { clock } });
  const other = sender(await service.as('admin', 'other'));
  const id = await send(several(3));
  await expect.poll(() => post.mails).toHaveLength(1);
  const theirs = await other.send([email()]);
  await other.until(theirs, { state: 'purged' });
  expect(post.mails).toHaveLength(1);
  clock.skip(61_000);
  await other.until(theirs, { state: 'delivered' });
  expect((await api(`POST /v1/jobs/${id}/withdraw`, { reason: 'Wrong fee' })).status).toBe(200);
  expect((await job(id)).deliveries.map(({ attempts }) => attempts).sort()).toEqual([0, 0, 1]);
  expect(post.mails).toHaveLength(2);
});
