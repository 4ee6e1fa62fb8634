import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { parseMailboxUrl } from '../../../src/core/mailbox-url.ts';
import { restore } from '../../../src/index.ts';
import { DOVECOT, dovecot, mailWith } from '../../support/dovecot.ts';
import { filesHolding, scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';
import { outcomeOf, watchIn } from './support.ts';

const withDovecot = needing(...DOVECOT);
const options = { passwords: ['secret'], allowEmpty: true };
const outcomes = async (results) => (await results).map(outcomeOf).sort();

test('a URL is read as people type it, and one with a password is refused without being quoted', () => {
  const address = { user: 'a@b.example', host: 'mail.example', port: 993, folder: 'Verträge/Nr #1' };

  expect(parseMailboxUrl('imaps://a@b.example@Mail.example/Verträge/Nr #1/')).toEqual(address);
  expect(parseMailboxUrl('imaps://a%40b.example@mail.example:993/Vertr%C3%A4ge/Nr%20%231')).toEqual(address);
  expect(parseMailboxUrl('imaps://a@mail.example').folder).toBe('INBOX');
  expect(() => parseMailboxUrl('imaps://a:hunter2@mail.example/')).toThrow(
    /^(?!.*hunter2).*must not hold its password/,
  );
  expect(() => parseMailboxUrl('imap://a@mail.example/')).toThrow('only over TLS');
});

withDovecot('each run takes the new mails and those that were locked, and changes none', async () => {
  const [at, imap] = [scratch(), await dovecot()];
  await imap.receive(mailWith({ 'a.pdf': contract('a') }));
  await imap.receive(mailWith({ 'b.pdf': contract('b', 'theirs') }, 'ann@bolt.example'));
  await imap.receive(mailWith({ 'junk.pdf': Buffer.from('junk') }));
  const chancery = await openIn(at, { imap: imap.login });
  const run = (...more) => outcomes(chancery.seal([imap.url(), ...more], { ...options, evidence: at('evidence') }));

  expect(await run()).toEqual(['a.pdf: sealed', 'b.pdf: wrong_password', 'junk.pdf: not_pdf']);
  await imap.receive(mailWith({ 'c.pdf': contract('c') }));
  expect(await run(at.write('lists/list.csv', 'from,password\nbolt.example,theirs'))).toEqual([
    'b.pdf: sealed',
    'c.pdf: sealed',
  ]);
  expect(await run()).toEqual([]);

  await expect(chancery.seal(imap.url())).rejects.toThrow('--allow-empty');
  expect(await imap.flags()).toEqual([[], [], [], []]);
  await chancery.backups.create(at('backup'));
  const settings = { masterKeyFile: at('data/master.key'), journalFolder: at('data/journal') };
  await chancery.close();
  await restore(at('backup'), { data: at('restored'), settings });
  const restored = await openIn(at, { ...settings, imap: imap.login }, { data: at('restored') });
  expect(await restored.seal(imap.url(), options)).toEqual([]);
  expect(filesHolding(at('evidence'), 'MARKER')).toEqual([]);
});

withDovecot('a folder that is numbered anew is read again, and a large mail waits for a higher limit', async () => {
  const [at, imap] = [scratch(), await dovecot()];
  const url = imap.url('Verträge');
  await imap.as((client) => client.mailboxCreate('Verträge'));
  await imap.receive(mailWith({ 'a.pdf': contract('a') }), 'Verträge');
  const chancery = await openIn(at, { imap: { ...imap.login, maxMailSize: '10KB' } });
  expect(await outcomes(chancery.seal(url, options))).toEqual(['a.pdf: sealed']);

  await imap.as((client) => client.mailboxDelete('Verträge').then(() => client.mailboxCreate('Verträge')));
  for (const name of ['b', 'a']) await imap.receive(mailWith({ [`${name}.pdf`]: contract(name) }), 'Verträge');
  await imap.receive(mailWith({ 'large.pdf': contract('x'.repeat(20_000)) }), 'Verträge');
  const skipped = [];

  const results = chancery.seal(url, { ...options, onSkip: ({ reason }) => void skipped.push(reason) });
  expect(await outcomes(results)).toEqual(['a.pdf: replayed', 'b.pdf: sealed']);
  expect(skipped).toEqual([expect.stringContaining('imap.maxMailSize')]);
  const roomy = await openIn(at, { imap: imap.login });
  expect(await outcomes(roomy.seal(url, options))).toEqual(['large.pdf: sealed']);
});

withDovecot('a wrong login, folder or certificate is named', async () => {
  const [at, imap] = [scratch(), await dovecot()];
  const run = async (login, folder = 'INBOX') =>
    (await openIn(at, { imap: { ...imap.login, ...login } })).seal(imap.url(folder), options);
  const mistake = (text) => ({ code: 'usage', message: expect.stringContaining(text) });

  await expect(run({ caFile: undefined })).rejects.toMatchObject(mistake('is not trusted'));
  await expect(run({}, 'Nowhere')).rejects.toMatchObject(mistake('no folder named Nowhere'));
  await expect(run({ passwordFile: undefined })).rejects.toMatchObject(mistake('needs a login'));
  await expect(run({ passwordFile: at.write('wrong', 'wrong') })).rejects.toMatchObject(mistake('refused the login'));
  await imap.stop();
  await expect(run({})).rejects.toMatchObject({ code: 'unavailable' });
});

withDovecot('a watch logs in with OAuth, outlasts an outage, and retries a mail when a password is added', async () => {
  const [at, imap] = [scratch(), await dovecot('the-token')];
  const issuer = createServer((_, response) => response.end('{"access_token":"the-token","expires_in":3600}'));
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void issuer.close());
  const oauth = {
    provider: 'microsoft',
    tenantId: 'buyer.example',
    clientId: 'app',
    clientSecretFile: at.write('client-secret', 'secret'),
    tokenUrl: `http://127.0.0.1:${issuer.address().port}/`,
  };
  const passwordFile = at.write('passwords.txt', 'secret');
  const watch = await watchIn(
    at,
    imap.url(),
    { passwordFile },
    { imap: { ...imap.login, passwordFile: undefined, oauth } },
  );
  await imap.receive(mailWith({ 'a.pdf': contract('a', 'theirs') }));
  await watch.until('a.pdf: wrong_password');

  await imap.stop();
  await expect.poll(() => watch.notices.join()).toContain('cannot be read');
  await imap.start();
  await imap.receive(mailWith({ 'b.pdf': contract('b') }));
  await watch.until('a.pdf: wrong_password', 'b.pdf: sealed');
  at.write('passwords.txt', 'secret\ntheirs');

  await watch.until('a.pdf: wrong_password', 'b.pdf: sealed', 'a.pdf: sealed');
  await watch.stop();
});
