import { expect, test } from 'vitest';
import { HOUR, skippingClock } from '../../support/clock.ts';
import { sha256 } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { watchedSigner } from '../../support/library.ts';
import { mailServer, refusal, silence } from '../../support/mail.ts';
import { download, email, linksIn, setUp, webhook } from './support.ts';

test('fifty racing submissions give one job, one signature and one mail', async () => {
  const { smtp, mails } = await mailServer();
  const signer = watchedSigner();
  const { api, submit, service } = await setUp({ smtp }, { signer });
  const answers = await Promise.all(Array.from({ length: 50 }, () => submit([email()])));
  expect(answers.map(({ status }) => status).sort()).toEqual([...Array(49).fill(200), 202]);
  expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
  expect(await api.settled(answers[0].body.id)).toMatchObject({ state: 'delivered', deliveries: [{ attempts: 1 }] });
  await service.close();
  expect([signer.calls.length, mails.length]).toEqual([1, 1]);
});

test('a callback replayed ten times counts once, and a bounce leaves the outcome alone', async () => {
  const { smtp, mails } = await mailServer();
  const { service, outcome, job, events } = await setUp({ smtp });
  const { id } = await outcome([email()]);
  const bounce = { id: 'one', messageId: mails[0].messageId, status: 'bounced' };
  expect((await service.anyone('POST /v1/callbacks', bounce)).status).toBe(401);
  expect((await (await service.as('provider', 'other'))('POST /v1/callbacks', bounce)).status).toBe(404);

  const provider = await service.as('provider');
  const answers = await Promise.all(Array.from({ length: 10 }, () => provider('POST /v1/callbacks', bounce)));
  expect(answers.map(({ body }) => body.duplicate).sort()).toEqual([false, ...Array(9).fill(true)]);
  await provider('POST /v1/callbacks', { ...bounce, id: 'two', status: 'delivered' });
  expect(await job(id)).toMatchObject({ state: 'delivered', deliveries: [{ finalStatus: 'bounced' }] });
  expect(JSON.stringify(await events(id)).match(/reported_bounced/g)).toHaveLength(1);
});

test('a dead mail server holds back no webhook, and the mail follows later', async () => {
  const [post, { url }] = [await mailServer(), await hookServer()];
  post.isDown = true;
  const { send, until } = await setUp({ smtp: post.smtp });
  const id = await send([email(), webhook(url)]);
  await until(id, { state: 'purged', deliveries: [{ error: expect.any(String) }, { state: 'accepted' }] });
  post.isDown = false;
  await until(id, { state: 'delivered', deliveries: [{ unknownSends: 0 }, { attempts: 1 }] });
  expect(post.mails).toHaveLength(1);
});

test.each([
  ['defers for ever', () => refusal(450)],
  ['never answers', silence],
])(
  'a required recipient that %s rejects the job by its deadline, and the signature can still be sent',
  async (_, answer) => {
    let asked = 0;
    const { smtp, mails } = await mailServer({
      onRecipient: (address) => address.startsWith('zoe') && ++asked && answer(),
    });
    const [clock, signer] = [skippingClock(), watchedSigner()];
    const { api, send, until, job } = await setUp({ smtp }, { parts: { clock }, signer });
    const id = await send([email()], { deadline: '1h' });
    await expect.poll(() => asked).toBeGreaterThan(0);
    clock.skip(HOUR);
    await until(id, { state: 'rejected', errorClass: 'deadline_exceeded' });
    expect((await api(`GET /v1/jobs/${id}/evidence`)).body.signatures).toHaveLength(1);

    await api(`POST /v1/jobs/${id}/deliveries`, email({ address: 'right@home.example' }));
    await until(id, { state: 'rejected', deliveries: [{ state: 'failed' }, { state: 'accepted' }] });
    expect(sha256(await download(linksIn(mails[0])[0]))).toBe((await job(id)).artifacts[0].sha256);
    expect(signer.calls).toHaveLength(1);
  },
);

test('a message that waits behind stuck ones still ends its job by the deadline', async () => {
  const { smtp, mails } = await mailServer({ onMail: silence });
  const clock = skippingClock();
  const { send, until } = await setUp({ smtp }, { parts: { clock } });
  await send(Array.from({ length: 8 }, (_, index) => email({ address: `stuck${index}@home.example` })));
  await expect.poll(() => mails).toHaveLength(8);
  const id = await send([email()], { key: 'urgent', deadline: '1h' });
  await until(id, { state: 'purged' });
  clock.skip(HOUR);
  await until(id, { errorClass: 'deadline_exceeded', deliveries: [{ attempts: 0, error: 'expired' }] });
});

test('a silent mail server does not hold up a drain, and the mail goes after the restart', async () => {
  const { smtp, mails } = await mailServer({ onMail: (_, count) => count === 1 && silence() });
  const { at, service, send } = await setUp({ smtp });
  const id = await send([email()]);
  await expect.poll(() => mails).toHaveLength(1);
  await service.close();
  await (await setUp({ smtp }, { at })).until(id, { state: 'delivered', deliveries: [{ unknownSends: 1 }] });
});
