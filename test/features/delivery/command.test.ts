import { expect, test } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { scratch, sha256 } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { mailServer, refusal, silence } from '../../support/mail.ts';
import { pagesNamed, single } from '../../support/packets.ts';
import { callerOf, served } from '../../support/service.ts';
import { download, email, linksIn, sender, setUp } from './support.ts';

function commandWith(settings) {
  const at = scratch();
  const config = at.write('config.json', JSON.stringify({ retryDelay: '1ms', threads: 1, ...settings }));
  return { at, chancery: commandIn(at, { env: { CHANCERY_CONFIG: config } }) };
}

/** Kills `serve` with a signed job whose mail `isReady` to be lost, and gives the job after a restart. */
async function killedWhen(post, isReady) {
  const { at, chancery } = commandWith({ smtp: post.smtp });
  const { token } = await (await openIn(at)).tokens.create({ role: 'admin' });
  const { run, url } = await served(chancery);
  const { send, job } = sender(callerOf(url, token));
  const id = await send([email()]);
  await expect.poll(async () => isReady(await job(id))).toBe(true);
  const before = await job(id);
  run.child.kill('SIGKILL');
  await run;

  post.isDown = false;
  const after = await (await setUp({ smtp: post.smtp, lease: '1s' }, { at })).api.settled(id);
  expect(after).toMatchObject({ state: 'delivered', resultSha256: before.resultSha256 });
  expect(sha256(await download(linksIn(post.mails.at(-1))[0]))).toBe(after.artifacts[0].sha256);
  return after;
}

test('a kill between commit and send loses nothing', async () => {
  const post = await mailServer();
  post.isDown = true;
  await killedWhen(post, ({ state }) => state === 'purged');
  expect(post.mails).toHaveLength(1);
});

test('a kill during a send is recorded as unknown, and the mail goes again under its id', async () => {
  const post = await mailServer({ onMail: (_, count) => count === 1 && silence() });
  const [{ id, unknownSends }] = (await killedWhen(post, () => post.mails.length === 1)).deliveries;
  expect(unknownSends).toBe(1);
  expect(post.mails.map(({ messageId }) => messageId)).toEqual(Array(2).fill(`<${id}@school.example>`));
});

test.each([true, false])('the packet command delivers by itself, once (required: %s)', async (required) => {
  const { smtp, mails } = await mailServer({ onMail: (_, count) => required && count === 1 && refusal(451) });
  const { at, chancery } = commandWith({ smtp });
  const file = at.write('a.pdf', pagesNamed('text', 1));
  at.write('packet.json', JSON.stringify(single(file, { recipients: [email({ attach: true, required })] })));
  for (const replayed of [false, true]) {
    const { status, lines } = await chancery('packet', 'packet.json', '--json');
    expect({ status, lines }).toMatchObject({ status: 0, lines: [{ state: 'delivered', replayed }] });
    expect(mails).toHaveLength(required ? 2 : 1);
  }
  expect(mails.at(-1).attachments).toMatchObject([{ filename: 'packet.pdf' }]);
});

function writePacket(at, name, recipients, more = {}) {
  const file = at.write('a.pdf', pagesNamed('text', 1));
  at.write(`${name}.json`, JSON.stringify(single(file, { key: name, recipients, ...more })));
  return `${name}.json`;
}

test.each(['resend', 'remind'])("another process's sweep does not repeat what %s is sending", async (action) => {
  const sweep = async () => void (await other.reconcile());
  const { smtp, mails } = await mailServer({ onMail: (_, count) => count === 2 && sweep() });
  const settings = { smtp, publicUrl: 'https://docs.school.example' };
  const { at, chancery } = commandWith(settings);
  const other = await openIn(at, settings);
  const [{ jobId }] = (await chancery('packet', writePacket(at, 'a', [email()]), '--json')).lines;
  const { status, lines } = await chancery('deliveries', action, '--job', jobId, '--json');
  expect({ status, lines }).toMatchObject({ status: 0, lines: [{ status: 'sent', unknownSends: 0 }] });
  expect(mails).toHaveLength(2);
});

test('the summary counts as signed what was refused or withdrawn afterwards, and a rerun tells of an erasure', async () => {
  const { smtp } = await mailServer({
    onRecipient: (address) => (address.startsWith('bad') ? refusal(550) : undefined),
  });
  const { at, chancery } = commandWith({ smtp });
  const good = writePacket(at, 'good', [email({ attach: true })], { subjects: ['S009'] });
  const bad = writePacket(at, 'bad', [email({ attach: true, address: 'bad@home.example' })]);
  const first = await chancery('packet', good, bad);
  expect([first.status, first.stdout]).toEqual([
    1,
    expect.stringContaining(': 2 signed. Of those signed: 1 not delivered.'),
  ]);
  expect((await chancery('packet', good)).stderr).not.toContain('deleted');

  await chancery('deliveries', 'resend', '--status', 'failed', '--to', 'mended@home.example');
  expect(await chancery('packet', bad)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/1 signed before.\n$/),
  });
  expect(await chancery('packet', bad, '--out', 'out', '--json')).toMatchObject({
    status: 1,
    lines: [{ errorClass: 'export_failed', reachedSince: true }],
  });

  await chancery('retention', 'erase', '--subject', 'S009');
  expect(await chancery('packet', good)).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/good.json: The documents of job \S+ have been deleted/),
  });
});

test('a waiting command says that our login is refused, and counts a withdrawn packet as signed', async () => {
  const { smtp } = await mailServer({ onAuth: (_, __, done) => done(refusal(535, '5.7.8 No')) });
  const passwordFile = scratch().write('password', 'old');
  const { at, chancery } = commandWith({ smtp: { ...smtp, user: 'office', passwordFile }, retryDelay: '1s' });
  const run = chancery('packet', writePacket(at, 'a', [email({ attach: true })]));
  let said = '';
  run.child.stderr.on('data', (chunk) => {
    said += chunk;
  });
  await expect.poll(() => said).toContain('All mail is paused: the mail server refuses our login (smtp_535 5.7.8).');
  await chancery('jobs', 'withdraw', 'a.json', '--reason', 'No place');
  expect((await run).stdout).toContain(': 1 signed. Of those signed: 1 withdrawn.');
});

test('a command says nothing of retrying while a worker sends its mail', async () => {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = () => resolve(undefined);
  });
  const { smtp, mails } = await mailServer({ onMail: () => released });
  const { at, send } = await setUp({ smtp });
  const library = await openIn(at, { smtp });
  const id = await send([email({ attach: true })]);
  await expect.poll(() => mails).toHaveLength(1);
  const { key } = await library.jobs.show(id);
  const notices = [];
  const file = at(writePacket(at, 'a', [email({ attach: true })], { key }));
  const options = { onNotice: (notice) => notices.push(notice), onStart: () => setTimeout(release, 500) };
  expect(await library.packet([file], options)).toMatchObject([{ jobId: id, state: 'delivered' }]);
  expect([notices, mails.length]).toEqual([[], 1]);
});

test('a corrected packet is marked, and is not chased; a second reminder is passed over', async () => {
  const { smtp, mails } = await mailServer();
  const { at, chancery } = commandWith({ smtp, publicUrl: 'https://docs.school.example', timeZone: 'Asia/Kolkata' });
  await chancery('packet', writePacket(at, 'old', [email()]));
  await chancery('packet', writePacket(at, 'new', [email()], { supersedes: 'old' }));
  expect((await chancery('deliveries', 'list')).stdout).toMatch(/ old {2}\(superseded\)\n.* new\n$/);
  const { lines } = await chancery('deliveries', 'list', '--status', 'not-downloaded', '--json');
  expect(lines).toMatchObject([{ key: ['new'], supersededBy: null }]);
  // The link lasts a day, so it ends at about the time of day at which it was sent.
  const [, hour, minute, half] = /(\d+):(\d+)\s([AP])M GMT\+5:30/.exec(mails[1].text) ?? [];
  const told = ((Number(hour) % 12) + (half === 'P' ? 12 : 0)) * 60 + Number(minute);
  const sent = (Math.floor(Date.parse(lines[0].sentAt) / 60_000) + 330) % 1440;
  expect([0, 1]).toContain((sent - told + 1440) % 1440);

  const remind = () => chancery('deliveries', 'remind', '--status', 'sent');
  expect(await remind()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\S+ {2}sent .* new\n$/) });
  expect(await remind()).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('passed over') });
  expect(mails).toHaveLength(3);
  expect((await chancery('jobs', 'withdraw', 'old.json', '--reason', 'Wrong')).stderr).toContain(
    `Job ${lines[0].jobId} corrects it, and this does not withdraw that one.`,
  );
  expect((await chancery('deliveries', 'resend', lines[0].id, '--to', 'nobody')).stderr).toContain(
    'The corrected address: expected one email address',
  );
  expect((await chancery('jobs', 'list', '--search', 'ne')).stderr).toContain('only a whole key');
});
