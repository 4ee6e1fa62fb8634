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
