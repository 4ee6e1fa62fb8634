// Makes test/formats/VERSION.tar.gz with the built product. Its keys and tokens guard nothing else.
import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, createWriteStream, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { open } from 'chancery';
import { createClient } from 'chancery/client';
import { serve } from 'chancery/server';
import { SMTPServer } from 'smtp-server';
import { openContext } from '../../dist/app/open.js';
import { startSession } from '../../dist/features/access/sessions.js';
import { readMailbox } from '../../dist/features/mailbox/reader.js';
import { offeredMails, recordsOf } from './records.js';

const [version = ''] = process.argv.slice(2);
assert.match(version, /^\d+$/, 'Name the format version: npm run fixture -- 1');
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'chancery-format-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
process.chdir(folder);

const mail = new SMTPServer({
  disabledCommands: ['AUTH', 'STARTTLS'],
  onData: (message, _, done) => message.resume().on('end', done),
});
await once(mail.listen(0, '127.0.0.1').unref(), 'listening');
const settings = {
  ...{ port: 0, diskFreePercent: 0, logLevel: 'error', webhooks: { allowPrivate: ['127.0.0.1'] } },
  smtp: { host: '127.0.0.1', port: mail.server.address().port, from: 'office@school.example' },
  publicUrl: 'https://school.example',
};
const options = { data: 'data', settings };
const passwords = ['secret'];
const json = (name, value) => writeFileSync(name, JSON.stringify(value, null, 1));

mkdirSync('in');
const INPUTS = {
  early: 'r6-table',
  late: 'r4-updated',
  locked: 'r2-table',
  uploaded: 'r5-stream',
  waiting: 'r3-hybrid',
};
for (const [name, file] of Object.entries(INPUTS))
  copyFileSync(here(`../fixtures/golden/${file}.pdf`), `in/${name}.pdf`);
const bytesOf = (name) => readFileSync(`in/${name}.pdf`);

function succeeded([result]) {
  assert.equal(result.errorClass, null, result.reason);
  return result.jobId;
}

async function localJobs() {
  await chancery.templates.add({
    name: 'school',
    version: 1,
    owner: 'Office',
    reviewBy: '2999-01-01',
    footer: '{name}',
  });
  const documents = ['early', 'late'].map((id) => ({ id, file: `in/${id}.pdf` }));
  json('packet.json', { schemaVersion: 1, key: ['a', 1], documents, template: 'school@1', fields: { name: 'Zoë' } });
  return {
    early: succeeded(await chancery.seal('in/early.pdf', { passwords, evidence: 'evidence', out: 'out' })),
    packet: succeeded(await chancery.packet('packet.json', { passwords, evidence: 'evidence', out: 'out' })),
    rejected: (await chancery.seal('in/locked.pdf'))[0].jobId,
  };
}

/** A letter that is mailed, resent and corrected, and a zip's member whose original is kept. */
async function laterKinds() {
  writeFileSync('offer.md', '# An offer for {name}');
  const offer = (version, more) => ({
    ...{ schemaVersion: 1, key: ['offer', version], subjects: ['S-1'], fields: { name: 'Zoë' }, ...more },
    documents: [{ id: 'offer', letter: 'offer.md' }],
    recipients: [{ channel: 'email', address: 'zoe@home.example' }],
  });
  const mailed = succeeded(await chancery.packet(offer(1)));
  await chancery.deliveries.resend((await chancery.jobs.show(mailed)).deliveries[0].id, { to: 'zoe@new.example' });
  const correction = succeeded(await chancery.packet(offer(2, { supersedes: ['offer', 1] })));

  copyFileSync(here('../fixtures/golden/r6-linearized.pdf'), 'member.pdf');
  execFileSync('zip', ['-qm', 'in/sent.zip', 'member.pdf']);
  const member = succeeded(
    await chancery.seal('in/sent.zip', { passwords, unpack: true, keepOriginal: true, subjects: ['Acme'] }),
  );
  await chancery.retention.holds.placeOnSubject('Acme', 'An audit');
  return { mailed, correction, member, memberSha256: (await chancery.jobs.show(member)).inputSha256 };
}

/** A person's session and a place in a mailbox, without the servers that lead to them. */
async function sessionAndMailbox() {
  const context = await openContext(options);
  await offeredMails(readMailbox, context, 2);
  const person = { issuer: 'https://id.example', subject: '1', name: 'Zoë', tenant: 'default', role: 'operator' };
  const { token } = await startSession(context, person, 3_600_000);
  await context.close();
  return token;
}

async function withService(more, use) {
  const service = await serve({ ...options, ...more });
  return use(createClient({ url: service.url, token: tokens.admin })).finally(() => service.close());
}

/** A packet that is delivered and has a link, and of which the endpoint has heard. */
async function upload(client) {
  const heard = once(receiver, 'request');
  await client.webhooks.add(`http://127.0.0.1:${receiver.address().port}/`);
  const packet = { schemaVersion: 1, key: 'uploaded', documents: [{ id: 'only' }], retention: 'brief' };
  const { id } = await client.packet(packet, { only: bytesOf('uploaded') }, { passwords });
  assert.equal((await client.waitFor(id)).state, 'delivered');
  await heard;
  const [{ url }] = await client.jobs.createLinks(id);
  return { id, packet, link: new URL(url).pathname };
}

const receiver = createServer((_, response) => response.end()).unref();
await once(receiver.listen(0, '127.0.0.1'), 'listening');
const chancery = await open(options);
const tokens = {};
for (const role of ['admin', 'auditor', 'operator']) tokens[role] = (await chancery.tokens.create({ role })).token;
await chancery.tokens.revoke(tokens.operator);
await chancery.retention.policies.add({ name: 'brief', inputs: '0d', artifacts: '1y', events: '7y' });
const [ids, later] = [await localJobs(), await laterKinds()];
later.session = await sessionAndMailbox();
const uploaded = await withService({}, upload);
ids.waiting = (await withService({ worker: false }, (client) => client.seal({}, bytesOf('waiting'), { passwords }))).id;

// What follows the backup is only in its journal.
await chancery.backups.create('backup');
ids.late = succeeded(await chancery.seal('in/late.pdf', { passwords, evidence: 'evidence', out: 'out' }));
await chancery.jobs.withdraw(later.mailed, 'A wrong fee');
await chancery.retention.holds.place(ids.packet, 'A dispute');
await chancery.retention.run();

json('receipt.json', await chancery.jobs.receipt(ids.packet));
const log = createWriteStream('log.jsonl');
await chancery.audit.write(log);
await once(log.end(), 'close');
const [records, checkpoint] = [await recordsOf(chancery), await chancery.audit.checkpoint()];
await chancery.close();
json('expected.json', { madeAt: Date.now(), passwords, ids, later, uploaded, tokens, checkpoint, records });
execFileSync('tar', ['-czf', here(`${version}.tar.gz`), '--owner=0', '--group=0', '.']);
