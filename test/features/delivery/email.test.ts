import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratch, sha256 } from '../../support/folders.ts';
import { mailpit, mailServer, refusal, silence } from '../../support/mail.ts';
import { pagesNamed, TEMPLATE } from '../../support/packets.ts';
import { needing } from '../../support/programs.ts';
import { form } from '../../support/service.ts';
import { AS_IF_REMOTE, download, email, linksIn, setUp } from './support.ts';

const LOGO = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const BRAND = { ...TEMPLATE, title: 'Enrolment of {student}', colour: '#7a1f3d' };

needing('mailpit')('a real server gets branded mail, with a link that works or with an attachment', async () => {
  const at = scratch();
  const post = await mailpit(at);
  const { api, outcome } = await setUp({ smtp: post.smtp }, { at });
  expect(await api('POST /v1/templates', form({ template: BRAND, logo: LOGO }))).toMatchObject({ status: 201 });
  const recipients = [email({ name: 'Zoë' }), email({ address: 'office@home.example', attach: true })];
  const job = await outcome(recipients, { template: 'northfield@3', fields: { student: 'Zoë Łukasik' } });
  expect(job.state).toBe('delivered');

  const mails = await post.mails();
  const [linked, attached] = job.deliveries.map(({ id }) =>
    mails.find(({ messageId }) => messageId === `<${id}@school.example>`),
  );
  expect(mails).toHaveLength(2);
  for (const { subject, html, text, attachments } of [linked, attached]) {
    expect(subject).toBe('Enrolment of Zoë Łukasik');
    expect(html).toContain(BRAND.colour);
    expect(html).toContain(`cid:${attachments.find(({ content }) => content.equals(LOGO)).cid}`);
    expect(text).toContain('packet.pdf');
  }
  expect(linked.text).toContain('Dear Zoë,');
  expect(linked.html).toContain(`href="${linksIn(linked)[0]}"`);
  expect(sha256(await download(linksIn(linked)[0]))).toBe(job.artifacts[0].sha256);
  expect(linksIn(attached)).toBeNull();
  expect(sha256(attached.attachments.find(({ filename }) => filename === 'packet.pdf').content)).toBe(
    job.artifacts[0].sha256,
  );
});

test('a 4xx answer is retried with the same Message-ID and link', async () => {
  const { smtp, mails } = await mailServer({ onMail: (_, count) => count < 3 && refusal(451) });
  const job = await (await setUp({ smtp })).outcome([email()]);
  expect(job).toMatchObject({ state: 'delivered', deliveries: [{ attempts: 3, unknownSends: 0, error: null }] });
  expect(new Set(mails.map((mail) => mail.messageId + linksIn(mail))).size).toBe(1);
});

test.each(['onRecipient', 'onMail'])('a 5xx answer (%s) is final', async (stage) => {
  const { smtp } = await mailServer({ [stage]: () => refusal(550) });
  expect(await (await setUp({ smtp })).outcome([email()])).toMatchObject({
    state: 'rejected',
    errorClass: 'delivery_failed',
    deliveries: [{ state: 'failed', attempts: 1, error: 'smtp_550' }],
  });
});

test('a mail that gets no answer is recorded as unknown, and sent again under its id', async () => {
  const { smtp, mails } = await mailServer({ onMail: (_, count, hangUp) => count === 1 && hangUp() && silence() });
  const { outcome, events } = await setUp({ smtp });
  const job = await outcome([email()]);
  expect(job).toMatchObject({ state: 'delivered', deliveries: [{ attempts: 2, unknownSends: 1 }] });
  expect(mails[1].messageId).toBe(mails[0].messageId);
  expect(JSON.stringify(await events(job.id))).toContain('send_unknown');
});

test('a connection that is lost before the mail is written leaves nothing in doubt', async () => {
  let asked = 0;
  const { smtp } = await mailServer({ onRecipient: (_, hangUp) => ++asked === 1 && hangUp() && silence() });
  const job = await (await setUp({ smtp })).outcome([email()]);
  expect(job).toMatchObject({ state: 'delivered', deliveries: [{ attempts: 2, unknownSends: 0 }] });
});

test('each recipient gets only the outputs and parts that are named for it', async () => {
  const { smtp, mails } = await mailServer();
  const { outcome } = await setUp({ smtp });
  const outputs = [
    { name: 'form', split: 'only', every: 1 },
    { name: 'report', merge: ['only'] },
    { name: 'report-1-of-2', merge: ['only'] },
  ];
  const wanted = ['form-2-of-2', 'form', 'report'];
  await outcome(
    wanted.map((name) => email({ address: `${name}@home.example`, outputs: [name], attach: true })),
    { outputs },
    pagesNamed('text', 2),
  );
  expect(
    Object.fromEntries(mails.map((mail) => [mail.recipients, mail.attachments.map(({ filename }) => filename)])),
  ).toEqual({
    'form-2-of-2@home.example': ['form-2-of-2.pdf'],
    'form@home.example': ['form-1-of-2.pdf', 'form-2-of-2.pdf'],
    'report@home.example': ['report.pdf'],
  });
});

test('names and fields stay text in headers, HTML and file names', async () => {
  const { smtp, mails } = await mailServer();
  const { api, outcome, submit } = await setUp({ smtp });
  await api('POST /v1/templates', { ...BRAND, footer: undefined });
  const hostile = '"<img src=x>", eve@evil.example\r\nBcc: eve@evil.example';
  const name = "Zoë's; name=a.exe & co";
  await outcome([email({ name: hostile, message: '<script>1</script>\r\n.\r\nQUIT', attach: true })], {
    template: 'northfield@3',
    fields: { student: hostile },
    outputs: [{ name, merge: ['only'] }],
  });
  const [mail] = mails;
  const flat = hostile.replace('\r\n', ' ');
  expect(mail).toMatchObject({
    recipients: ['zoe@home.example'],
    subject: `Enrolment of ${flat}`,
    attachments: [{ filename: `${name}.pdf` }],
  });
  expect(mail.to.value).toEqual([{ address: 'zoe@home.example', name: flat }]);
  expect(mail.headers.has('bcc')).toBe(false);
  expect(mail.html).not.toMatch(/<img|<script/);
  expect(mail.text).toContain('\n.\nQUIT');
  for (const address of ['a@home.example, eve@evil.example', 'a@home.example\r\nBcc: eve@evil.example']) {
    expect((await submit([email({ address })], { key: 'other' })).body.detail).toContain('one email address');
  }
});

test('a subject or name that looks like an encoded word is not decoded', async () => {
  const { smtp, mails } = await mailServer();
  const subject = '=?utf-8?Q?Pay=0D=0Anow?=';
  await (await setUp({ smtp })).outcome([email({ subject, name: subject })]);
  expect(mails[0].subject).toBe(subject);
  expect(mails[0].to.value[0].name).toContain('Pay=0D=0Anow');
});

test('mail to another machine is not sent without TLS, unless that is waived', async () => {
  const post = await mailServer();
  const smtp = { ...post.smtp, host: AS_IF_REMOTE };
  const strict = await setUp({ smtp });
  const id = await strict.send([email()]);
  await strict.until(id, { deliveries: [{ state: 'pending', error: 'smtp_500' }] });
  await strict.service.close();
  expect(post.mails).toEqual([]);
  const waived = await setUp({ smtp: { ...smtp, allowInsecure: true } }, { at: strict.at });
  expect((await waived.api.settled(id)).state).toBe('delivered');
});

needing('openssl')('mail goes over TLS only to a server whose certificate is trusted', async () => {
  const at = scratch();
  const request = `req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=mail -addext subjectAltName=IP:127.0.0.1`;
  execFileSync('openssl', request.split(' '), { cwd: at(), stdio: 'ignore' });
  const post = await mailServer({ key: readFileSync(at('key.pem')), cert: readFileSync(at('cert.pem')) });
  const wary = await setUp({ smtp: { ...post.smtp, host: AS_IF_REMOTE } }, { at });
  const id = await wary.send([email()]);
  await wary.until(id, { deliveries: [{ state: 'pending', error: 'ESOCKET' }] });
  await wary.service.close();
  await (await setUp({ smtp: { ...post.smtp, caFile: at('cert.pem') } }, { at })).api.settled(id);
  expect(post.mails).toMatchObject([{ secure: true }]);
});

test('files too large to attach fail that recipient, and the others still get theirs', async () => {
  const { smtp, mails } = await mailServer();
  const { send, until, events } = await setUp({ smtp: { ...smtp, maxAttachmentSize: 100 } });
  const id = await send([email({ attach: true }), email()]);
  await until(id, {
    errorClass: 'delivery_failed',
    deliveries: [{ error: 'too_large_to_attach' }, { state: 'accepted' }],
  });
  expect(mails).toMatchObject([{ attachments: [] }]);
  const steps = (await events(id)).map(({ to, action }) => to ?? action);
  expect(steps.slice(steps.indexOf('purged'))).toEqual(expect.arrayContaining(['link_made', 'sent', 'send_failed']));
});
