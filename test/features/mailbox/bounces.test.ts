import { expect, test } from 'vitest';
import { findBouncedIds } from '../../../src/features/mailbox/delivery-status.ts';
import { DOVECOT, dovecot } from '../../support/dovecot.ts';
import { mailServer } from '../../support/mail.ts';
import { needing } from '../../support/programs.ts';
import { email, sender, setUp } from '../delivery/support.ts';

const part = (type, body) => `Content-Type: ${type}\n\n${body}\n`;
const multipart = (type, boundary, parts) =>
  part(
    `multipart/${type};\n\tboundary="${boundary}"`,
    `${parts.map((one) => `--${boundary}\n${one}`).join('')}--${boundary}--`,
  );
const words = multipart('alternative', 'words', [part('text/plain', 'Not found.'), part('text/html', '<p>Not found.')]);
const status = (action, more = '') =>
  part(
    'message/delivery-status',
    `Reporting-MTA: dns; mx.example\n${more}\nFinal-Recipient: rfc822; zoe@home.example\nAction: ${action}\nStatus: 5.1.1\n`,
  );
const report = (headers, ...parts) =>
  Buffer.from(
    `From: postmaster@mx.example\nAuto-Submitted: auto-replied\n${headers}${multipart('report; report-type=delivery-status', 'report', parts)}`.replaceAll(
      '\n',
      '\r\n',
    ),
  );
const original = (id) => `From: registry@school.example\nMessage-ID:\n ${id}\nSubject: Your papers\n`;

const REPORTS = {
  Postfix: (id, action = 'failed') =>
    report('', part('text/plain', 'Sorry.'), status(action), part('message/rfc822', `${original(id)}\nHello.`)),
  'Postfix, for a large mail': (id, action = 'failed') =>
    report('', part('text/plain', 'Sorry.'), status(action), part('text/rfc822-headers', original(id))),
  Gmail: (id, action = 'failed') =>
    report('', multipart('related', 'icon', [words]), status(action, `X-Original-Message-ID: ${id}\n`)),
  'Microsoft 365': (id, action = 'failed') =>
    report(`X-MS-Exchange-Message-Is-Ndr:\nIn-Reply-To: ${id}\n`, words, status(action)),
};

test.for(Object.keys(REPORTS))('a failure as %s reports it names the mail, and a delay does not', async (name) => {
  expect(await findBouncedIds(REPORTS[name]('<a@school.example>'))).toEqual(['a@school.example']);
  expect(await findBouncedIds(REPORTS[name]('<a@school.example>', 'delayed'))).toEqual([]);
});

needing(...DOVECOT)("a worker records a mailbox's bounces for any tenant, and nothing else that is there", async () => {
  const [post, imap] = await Promise.all([mailServer({ onMail: () => 'Ok: queued as 4F2A1' }), dovecot()]);
  const { service, ...ours } = await setUp({ smtp: post.smtp, bounces: { url: imap.url(), ...imap.login } });
  const theirs = sender(await service.as('admin', 'other'));
  const reached = await ours.outcome([email()]);
  const lost = await theirs.outcome([email()]);
  const [reachedId, lostId] = post.mails.map(({ messageId }) => messageId);
  const large = part('message/rfc822', `${original(lostId)}\n${`${'A'.repeat(76)}\n`.repeat(20_000)}`);

  await imap.receive(REPORTS.Gmail(reachedId, 'delayed'));
  await imap.receive(`In-Reply-To: ${reachedId}\r\nAuto-Submitted: auto-replied\r\n\r\nAction: failed\r\n`);
  await imap.receive(REPORTS.Postfix('<unknown@school.example>'));
  await imap.receive(REPORTS.Postfix('<4F2A1>'));
  await imap.receive(report('', words, status('failed'), large));

  await theirs.until(lost.id, { deliveries: [{ finalStatus: 'bounced' }] });
  expect(await ours.job(reached.id)).toMatchObject({ deliveries: [{ finalStatus: null }] });
  expect(await imap.flags()).toEqual([[], [], [], [], []]);

  await imap.stop();
  await expect.poll(() => service.logged.join('')).toContain('"during":"bounces"');
  await imap.start();
  await imap.receive(REPORTS['Microsoft 365'](reachedId));

  await ours.until(reached.id, { deliveries: [{ finalStatus: 'bounced' }] });
  expect((await theirs.events(lost.id)).filter(({ action }) => action === 'reported_bounced')).toHaveLength(1);
  expect(service.logged.join('')).not.toContain('buyer.example');
});
