import { expect, test } from 'vitest';
import { ADAPTERS } from '../../../src/adapters/open.ts';
import { verify } from '../../../src/index.ts';
import { execute } from '../../support/backend.ts';
import { scratch } from '../../support/folders.ts';
import { latch, openIn, watchedSigner } from '../../support/library.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { contract } from '../../support/pdf.ts';
import { email, linksIn, setUp } from './support.ts';

const withdraw = (api, id) => api(`POST /v1/jobs/${id}/withdraw`, { reason: 'The fee is wrong.' });
const standingOf = async (api, id) => {
  const evidence = (await api(`GET /v1/jobs/${id}/evidence`)).bytes.toString();
  return (await api('POST /v1/verifications', { evidence })).body;
};

test('a withdrawn job keeps its outcome and signature, and its documents go to nobody', async () => {
  const post = await mailServer();
  const { at, api, outcome, events } = await setUp({ smtp: post.smtp });
  const { id, deliveries } = await outcome([email()]);
  for (const _ of [1, 2]) {
    expect((await withdraw(api, id)).body).toMatchObject({
      state: 'delivered',
      withdrawalReason: 'The fee is wrong.',
      deliveries: [{ status: 'withdrawn' }],
    });
  }
  expect((await events(id)).filter(({ action }) => action === 'withdrawn')).toHaveLength(1);
  expect((await fetch(linksIn(post.mails[0])[0])).status).toBe(410);
  for (const [route, body] of [
    [`jobs/${id}/links`],
    [`jobs/${id}/deliveries`, email()],
    [`deliveries/${deliveries[0].id}/resend`],
  ])
    expect(await api(`POST /v1/${route}`, body)).toMatchObject({
      status: 410,
      body: { detail: expect.stringContaining('withdrawn') },
    });
  expect(await standingOf(api, id)).toMatchObject({ verified: true, withdrawn: true, supersededBy: null });

  const receipt = (await api(`GET /v1/jobs/${id}/receipt`)).body;
  const key = at.write('public.pem', (await api('GET /v1/keys')).body.evidence);
  const files = [receipt, { ...receipt, withdrawn: false }].map((one, index) =>
    at.write(`${index}.json`, JSON.stringify(one)),
  );
  expect(await verify(files, { key })).toMatchObject([{ verified: true, withdrawn: true }, { verified: false }]);
  expect((await api('POST /v1/audit/verify', {})).body).toMatchObject({ verified: true });
});

test('a withdrawal waits for a message that is being sent, which is then not tried again', async () => {
  const [begun, answer] = [latch(), latch()];
  const post = await mailServer({ onRecipient: () => Promise.resolve(begun.open()).then(() => answer) });
  const { api, send, until } = await setUp({ smtp: post.smtp });
  const id = await send([email()]);
  await begun;
  const withdrawing = withdraw(api, id);
  await until(id, { state: 'rejected', errorClass: 'withdrawn' });
  answer.open(refusal(451));
  expect((await withdrawing).status).toBe(200);
  await until(id, { deliveries: [{ state: 'failed', status: 'withdrawn' }] });
  expect(post.mails).toEqual([]);
});

test('a sender that stalled and was taken for dead sends nothing once a withdrawal is acknowledged', async () => {
  const [post, stalled, resumed] = [await mailServer(), latch(), latch()];
  async function openBlobs(...given) {
    const blobs = await ADAPTERS.openBlobs(...given);
    async function* get(...range) {
      stalled.open();
      await resumed;
      yield* blobs.get(...range);
    }
    return { ...blobs, get };
  }
  const { at, api, send, outcome } = await setUp({ smtp: post.smtp }, { parts: { openBlobs } });
  const id = await send([email({ attach: true })]);
  await stalled;
  // What another process's sweep does.
  execute(at, `update deliveries set state = 'pending'`);
  expect((await withdraw(api, id)).status).toBe(200);
  resumed.open();
  await outcome([email({ address: 'next@home.example' })], { key: 'next' });
  expect(post.mails).toHaveLength(1);
});

test.each([
  ['queued again', ''],
  ['added', ', "withdrawnAt" = null'],
])("a withdrawn job's message that a worker of format version 1 has %s ends unsent", async (_, more) => {
  const post = await mailServer();
  const { at, api, outcome, until } = await setUp({ smtp: post.smtp });
  const { id } = await outcome([email()]);
  await withdraw(api, id);
  execute(at, `update deliveries set state = 'pending', "finishedAt" = null${more}`);
  await until(id, { deliveries: [{ state: 'failed', status: 'withdrawn' }] });
  expect(post.mails).toHaveLength(1);
});

test('a job that is withdrawn before it is signed is not made again by a repeated submission', async () => {
  const post = await mailServer();
  const { api, send, submit } = await setUp({ smtp: post.smtp }, { worker: false });
  const id = await send([email()]);
  expect((await withdraw(api, id)).body).toMatchObject({ state: 'rejected', errorClass: 'withdrawn' });
  expect(await submit([email()])).toMatchObject({ status: 200, body: { id } });
  expect((await api(`POST /v1/jobs/${id}/resubmit`)).status).toBe(409);
});

test('a signed correction stops the unsent mail of what it supersedes, and leaves what was sent', async () => {
  const post = await mailServer({
    onRecipient: (address) => (address === 'slow@home.example' ? refusal(451) : undefined),
  });
  const { api, send, submit, outcome, until } = await setUp({ smtp: post.smtp, maxDeliveryDelay: '20ms' });
  const id = await send([email(), email({ address: 'slow@home.example' })], { key: 'v1' });
  await until(id, { deliveries: [{ status: 'sent' }, { error: 'smtp_451' }] });
  const second = await outcome([], { key: 'v2', supersedes: 'v1' });
  await until(id, {
    state: 'rejected',
    supersededBy: second.id,
    withdrawnAt: null,
    deliveries: [{ status: 'sent' }, { status: 'withdrawn', state: 'failed' }],
  });
  expect(await standingOf(api, id)).toMatchObject({ verified: true, withdrawn: false, supersededBy: second.id });
  expect((await submit([], { key: 'v2', supersedes: 'v1' })).body.warnings).toEqual([]);

  const third = (await submit([], { key: 'v3', supersedes: 'v1', withdraw: true })).body;
  expect(third.warnings).toEqual([expect.stringContaining(second.id)]);
  await until(id, { supersededBy: third.id, deliveries: [{ status: 'withdrawn' }, {}] });
  expect((await fetch(linksIn(post.mails[0])[0])).status).toBe(410);
  expect(await outcome([], { key: 'v4', withdraw: true })).toMatchObject({
    reason: expect.stringContaining('"supersedes"'),
  });
});

test('a job that is signed after its correction sends nothing', async () => {
  const [post, begun, released] = [await mailServer(), latch(), latch()];
  const signer = watchedSigner((call) => call === 1 && Promise.resolve(begun.open()).then(() => released));
  const { api, send, outcome } = await setUp({ smtp: post.smtp }, { signer });
  const id = await send([email({ message: 'Wrong.' })], { key: 'v1' });
  await begun;
  await outcome([email({ message: 'Right.' })], { key: 'v2', supersedes: 'v1' });
  released.open();
  expect(await api.settled(id)).toMatchObject({
    errorClass: 'withdrawn',
    deliveries: [{ status: 'withdrawn', attempts: 0 }],
  });
  expect(post.mails).toMatchObject([{ text: expect.stringContaining('Right.') }]);
});

test('a seal supersedes and withdraws another, and says so in its evidence', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const [a, b] = ['a', 'b'].map((name) => at.write(`${name}.pdf`, contract(name)));
  const passwords = ['secret'];
  const [old] = await chancery.seal(a, { passwords });
  const correction = { passwords, supersedes: old.inputSha256, withdraw: true };
  await expect(chancery.seal([a, b], correction)).rejects.toThrow('one document');
  await expect(chancery.seal(b, { supersedes: 'none' })).rejects.toThrow('No job has the key');
  const [{ jobId }] = await chancery.seal(b, correction);
  expect(await chancery.jobs.show(old.jobId)).toMatchObject({ supersededBy: jobId, withdrawnAt: expect.any(String) });
  expect(JSON.parse(atob((await chancery.jobs.evidence(jobId)).payload)).predicate.supersedes).toBe(old.jobId);
});

test('a withdrawal does not wait for a sender that has died', async () => {
  const post = await mailServer();
  const { at, outcome, service } = await setUp({ smtp: post.smtp });
  const { id } = await outcome([email()]);
  await service.close();
  await execute(at, `update "deliveries" set "state" = 'sending', "finishedAt" = null`);
  const { jobs } = await openIn(at);
  expect(await jobs.withdraw(id, 'The fee is wrong.')).toMatchObject({ withdrawnAt: expect.any(String) });
});

test('an erasure that finds a signed job still waiting advises what ends it', async () => {
  const post = await mailServer({ onRecipient: () => refusal(451) });
  const { api, send, until } = await setUp({ smtp: post.smtp });
  const id = await send([email()]);
  await until(id, { state: 'purged' });
  expect((await api(`POST /v1/jobs/${id}/erase`, {})).body.detail).toContain('or withdraw it');
  await withdraw(api, id);
  expect((await api(`POST /v1/jobs/${id}/erase`, {})).status).toBe(200);
});

test('a job that was corrected under an earlier release comes to name its correction', async () => {
  const { at, api, outcome } = await setUp();
  const [first, second] = [await outcome([], { key: 'v1' }), await outcome([], { key: 'v2', supersedes: 'v1' })];
  await execute(at, 'update "jobs" set "indexed" = null, "supersededBy" = null');
  expect((await api('GET /v1/jobs?search=v1')).body.jobs).toMatchObject([{ supersededBy: second.id }]);
  expect(await standingOf(api, first.id)).toMatchObject({ verified: true, supersededBy: second.id });
});

test('the correction of a correction that was never signed also stops the first job', async () => {
  const post = await mailServer({ onRecipient: () => refusal(451) });
  const { send, outcome, until } = await setUp({ smtp: post.smtp });
  const id = await send([email()], { key: 'v1' });
  await until(id, { state: 'purged' });
  const broken = await outcome([], { key: 'v2', supersedes: 'v1', withdraw: true }, Buffer.from('No PDF.'));
  expect(broken).toMatchObject({ state: 'rejected', resultSha256: null });
  const third = await outcome([], { key: 'v3', supersedes: 'v2' });
  await until(id, { state: 'rejected', supersededBy: third.id, withdrawnAt: expect.any(String) });
});

test('a rejected job that was submitted again is not withdrawn in place of the new one', async () => {
  const { api, outcome } = await setUp();
  const broken = await outcome([], {}, Buffer.from('No PDF.'));
  const again = (await api(`POST /v1/jobs/${broken.id}/resubmit`)).body;
  expect(await withdraw(api, broken.id)).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining(again.id) },
  });
});
