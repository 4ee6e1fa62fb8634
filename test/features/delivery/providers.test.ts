import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, sign, verify } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { smtpSchema } from '../../../src/core/settings/service.ts';
import { scratch } from '../../support/folders.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { needing } from '../../support/programs.ts';
import { email, setUp } from './support.ts';

const USER = 'office@school.example';
const two = [email(), email({ address: 'max@home.example' })];

function certificateIn(at) {
  const request = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=mail -addext subjectAltName=IP:127.0.0.1`;
  execFileSync('openssl', request.split(' '), { cwd: at(), stdio: 'ignore' });
  return { key: readFileSync(at('key.pem')), cert: readFileSync(at('cert.pem')) };
}

/** Sends two mails. The token endpoint refuses its first request, and the mail server the first token. Gives the last form. */
async function logInWith(at, oauth) {
  const forms = [];
  const issuer = createServer(async (request, response) => {
    const count = forms.push(Object.fromEntries(new URLSearchParams(await text(request))));
    const answer = count === 1 ? { error: 'invalid_client' } : { access_token: `token${count}`, expires_in: 3599 };
    response.writeHead(count === 1 ? 401 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void issuer.close());
  const post = await mailServer({
    authOptional: false,
    authMethods: ['XOAUTH2'],
    onAuth: ({ username, accessToken }, _, done) =>
      accessToken === 'token2' ? done(refusal(535)) : done(null, { user: username }),
  });
  const tokenUrl = `http://127.0.0.1:${issuer.address().port}/token`;
  const { outcome, events } = await setUp(
    { smtp: { ...post.smtp, user: USER, oauth: { ...oauth, tokenUrl } } },
    { at },
  );
  const job = await outcome([email()]);
  expect(job).toMatchObject({ state: 'delivered', deliveries: [{ attempts: 1 }] });
  const deferrals = (await events(job.id)).filter(({ action }) => action === 'send_deferred');
  expect(deferrals.map(({ reasonCode }) => reasonCode)).toEqual(['oauth_invalid_client', 'smtp_535']);
  await outcome([email()], { key: 'second' });
  expect([forms.length, post.mails.map(({ user }) => user)]).toEqual([3, [USER, USER]]);
  return { form: forms.at(-1), tokenUrl };
}

test('Microsoft 365 is logged in to with client credentials', async () => {
  const at = scratch();
  const clientSecretFile = at.write('secret', '\ufeffs&cret \r\n');
  const { form } = await logInWith(at, {
    provider: 'microsoft',
    tenantId: 'a.example',
    clientId: 'app',
    clientSecretFile,
  });
  const scope = 'https://outlook.office365.com/.default';
  expect(form).toEqual({ grant_type: 'client_credentials', client_id: 'app', client_secret: 's&cret', scope });
});

test('Google is logged in to with a refresh token', async () => {
  const at = scratch();
  const files = { clientSecretFile: at.write('secret', 's'), refreshTokenFile: at.write('refresh', '1//r') };
  const { form } = await logInWith(at, { provider: 'google', clientId: 'app', ...files });
  expect(form).toEqual({ grant_type: 'refresh_token', client_id: 'app', client_secret: 's', refresh_token: '1//r' });
});

test('Google is logged in to with a service account', async () => {
  const [at, { privateKey, publicKey }] = [scratch(), generateKeyPairSync('rsa', { modulusLength: 2048 })];
  const account = { client_email: 'robot@a.example', private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
  const serviceAccountFile = at.write('account.json', JSON.stringify(account));
  const { form, tokenUrl: aud } = await logInWith(at, { provider: 'google', serviceAccountFile });
  const [header, claims, signature] = form.assertion.split('.');
  expect(verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url'))).toBe(
    true,
  );
  const wanted = { iss: account.client_email, sub: USER, aud, scope: 'https://mail.google.com/' };
  expect(JSON.parse(Buffer.from(claims, 'base64url'))).toMatchObject(wanted);
});

test('OAuth settings that lack a part are refused by name', () => {
  const smtp = { host: 'localhost', from: USER, user: USER };
  const fault = (changes) => smtpSchema.safeParse({ ...smtp, ...changes }).error.issues[0].message;
  expect(fault({ oauth: { provider: 'microsoft', clientId: 'app' } })).toContain('tenantId');
  expect(fault({ user: undefined, oauth: { provider: 'google', serviceAccountFile: 'a' } })).toContain('mailbox');
});

test('a mail has its Reply-To and EHLO name, and goes once to a domain in either spelling', async () => {
  const greetings = [];
  const post = await mailServer({
    onMailFrom: (_, { hostNameAppearsAs }, done) => done(void greetings.push(hostNameAppearsAs)),
  });
  const { outcome, submit } = await setUp({ smtp: { ...post.smtp, replyTo: USER, ehloName: 'out.school.example' } });
  await outcome([email({ address: 'zoe@Müller.example' }), email({ address: 'zoe@xn--mller-kva.example' })]);
  expect([greetings, post.mails[0].replyTo.text]).toEqual([['out.school.example'], USER]);
  expect(post.mails[0].headerLines.map(({ line }) => line)).toContain('To: zoe@xn--mller-kva.example');
  expect((await submit([email({ address: 'zoë@home.example' })])).body.detail).toContain('ASCII before the @');
});

needing('openssl')('port 465 starts with TLS', async ({ skip }) => {
  const at = scratch();
  const post = await mailServer({ ...certificateIn(at), secure: true, port: 465 }).catch((error) =>
    skip(`Cannot listen on port 465 (${error.code}).`),
  );
  await (await setUp({ smtp: { ...post.smtp, caFile: at('cert.pem') } }, { at })).outcome([email()]);
  expect(post.mails).toMatchObject([{ secure: true }]);
});

/** Two accepted mails, and a provider that posts with Basic authentication. */
async function reporting(path, replyTo, more = {}) {
  const post = await mailServer({ onMail: (_, count) => replyTo(count) });
  const { service, outcome, job } = await setUp({ smtp: { ...post.smtp, ...more } });
  const { id, deliveries } = await outcome(two);
  const authorization = `Basic ${btoa(`any:${(await service.as('provider')).token}`)}`;
  const type = path === 'ses' ? 'text/plain; charset=UTF-8' : 'application/json';
  const report = (body) => service.anyone(`POST /v1/callbacks/${path}`, body, { authorization, 'content-type': type });
  const statuses = async () => (await job(id)).deliveries.map(({ finalStatus }) => finalStatus);
  return { service, post, deliveries, report, statuses };
}

test("SendGrid's batches count once, and delays and others' mail are passed over", async () => {
  const { service, deliveries, report, statuses } = await reporting('sendgrid', (count) => `Ok: queued as sg-${count}`);
  const batch = [
    { event: 'deferred', sg_event_id: 'a', sg_message_id: `${deliveries[1].providerId}.recvd-1.0` },
    { event: 'bounce', type: 'blocked', sg_event_id: 'b', sg_message_id: `${deliveries[0].providerId}.recvd-1.0` },
    { event: 'delivered', sg_event_id: 'c', 'smtp-id': `<${deliveries[1].id}@school.example>` },
    { event: 'bounce', sg_event_id: 'd', sg_message_id: 'unknown\0.recvd-1.0' },
  ];
  const stranger = await service.as('provider', 'other');
  expect((await stranger('POST /v1/callbacks/sendgrid', batch)).body).toMatchObject({ ignored: 4 });
  expect((await report(batch)).body).toEqual({ recorded: 2, duplicates: 0, ignored: 2 });
  expect((await report(batch)).body).toEqual({ recorded: 0, duplicates: 2, ignored: 2 });
  expect(await statuses()).toEqual(['bounced', 'delivered']);
});

test("Postmark's reports are matched by the metadata that it gives back", async () => {
  const { post, report, statuses } = await reporting('postmark', (count) => `Ok: queued as 4F${count}`);
  const about = (address) => {
    const { headerLines } = post.mails.find(({ recipients }) => recipients[0] === address);
    const [, name, value] = /^X-PM-Metadata-(\w+):\s+(\S+)/m.exec(headerLines.map(({ line }) => line).join('\n'));
    return { MessageID: `of-${address}`, Metadata: { [name]: value } };
  };
  await report({ RecordType: 'Bounce', Type: 'HardBounce', ...about(two[0].address) });
  const delay = await report({ RecordType: 'Bounce', Type: 'Transient', ...about(two[1].address) });
  expect(delay).toMatchObject({ status: 200, body: { ignored: 1 } });
  await report({ RecordType: 'Delivery', ...about(two[1].address) });
  expect(await statuses()).toEqual(['bounced', 'delivered']);
});

needing('openssl')('SES reports through an allowed topic, signed by SNS', async () => {
  const { key, cert } = certificateIn(scratch());
  const [TopicArn, sns] = ['arn:aws:sns:eu-west-1:123456789012:mail', 'https://sns.eu-west-1.amazonaws.com'];
  const [asked, realFetch] = [[], fetch];
  // Nothing but loopback is ever contacted.
  vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, options) => {
    if (new URL(url).hostname === '127.0.0.1') return realFetch(url, options);
    asked.push(String(url));
    return new Response(String(url).endsWith('.pem') ? cert : '<ConfirmSubscriptionResponse/>');
  });
  const idOf = (count) => `Ok 01000173eb26d8c0-1c8e57ef-00000${count}`;
  const { service, deliveries, report, statuses } = await reporting('ses', idOf, { snsTopics: [TopicArn] });
  const SigningCertURL = `${sns}/SimpleNotificationService-1.pem`;
  function signed(fields, SignatureVersion = '1') {
    const all = { MessageId: crypto.randomUUID(), Timestamp: new Date().toISOString(), TopicArn, ...fields };
    const lines = Object.keys(all)
      .sort()
      .map((name) => `${name}\n${all[name]}\n`);
    const signature = sign(SignatureVersion === '1' ? 'sha1' : 'sha256', Buffer.from(lines.join('')), key);
    return { ...all, SignatureVersion, Signature: signature.toString('base64'), SigningCertURL };
  }
  const event = (messageId, facts) => ({
    Type: 'Notification',
    Message: JSON.stringify({ mail: { messageId }, ...facts }),
  });
  const [first, second] = deliveries.map(({ providerId }) => providerId);
  const hard = event(first, { notificationType: 'Bounce', bounce: { bounceType: 'Permanent' } });
  const subscription = {
    Type: 'SubscriptionConfirmation',
    Message: 'Confirm',
    Token: 't',
    SubscribeURL: `${sns}/?Token=t`,
  };

  for (const wrong of [
    { ...signed(hard), MessageId: 'changed' },
    { ...signed(hard), SigningCertURL: `${service.url}/a.pem` },
    signed({ ...hard, TopicArn: `${TopicArn}2` }),
    signed({ ...subscription, SubscribeURL: `${service.url}/healthz` }),
  ])
    expect((await report(wrong)).status).toBe(403);
  const away = { notificationType: 'Bounce', bounce: { bounceType: 'Transient', bounceSubType: 'General' } };
  for (const idle of [subscription, event(second, away), event('unknown', { eventType: 'Delivery' })])
    expect(await report(signed(idle))).toMatchObject({ status: 200, body: { recorded: 0 } });
  await report(signed(hard));
  await report(signed({ ...event(second, { eventType: 'Delivery' }), Subject: 'Amazon SES Email Event' }, '2'));
  expect(await statuses()).toEqual(['bounced', 'delivered']);
  expect(asked).toEqual([SigningCertURL, subscription.SubscribeURL]);
});
