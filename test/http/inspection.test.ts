import { expect, test } from 'vitest';
import { form } from '../support/service.ts';
import { finished, jobIds, packetForm, started } from './fixtures.ts';

test('a search finds a job by its whole key, its input or the end of its id, in its own tenant only', async () => {
  const { app, as } = await started();
  const job = await finished(app, packetForm({ key: ['Zoë', 7] }));
  const other = await finished(app, form({ seal: { key: 'a / b' }, file: Buffer.from('No PDF') }), 'POST /v1/seals');
  const stranger = await as('admin', 'other');
  const found = (caller, search, more = {}) => jobIds(caller, new URLSearchParams({ search, ...more }));
  for (const text of ['Zoë / 7', '["Zoë",7]', job.id, ` ${job.id.slice(-8).toUpperCase()} `, job.inputSha256]) {
    expect(await found(app, text), text).toEqual([job.id]);
    expect(await found(stranger, text), text).toEqual([]);
  }
  expect(await found(app, 'a / b')).toEqual([other.id]);
  expect(await found(app, 'a / b', { state: 'delivered' })).toEqual([]);
  for (const text of ['Zo', '%%%%%%%%', '________', job.id.slice(-4)]) expect(await found(app, text)).toEqual([]);
});

test('jobs are listed by whether they are open', async () => {
  const { app } = await started({ worker: false });
  const submit = async (key) => (await app('POST /v1/packets', packetForm({ key }))).body.id;
  const [waiting, cancelled] = [await submit('a'), await submit('b')];
  await app(`POST /v1/jobs/${cancelled}/cancel`);
  expect([await jobIds(app, 'open=true'), await jobIds(app, 'open=false')]).toEqual([[waiting], [cancelled]]);
});

test('a timeline is the job with its attempts, signer calls, events and retention', async () => {
  const { app } = await started();
  const job = await finished(app);
  const { body } = await app(`GET /v1/jobs/${job.id}/timeline`);
  expect(body).toMatchObject({
    ...job,
    attempts: [{ number: 1, purgedAt: expect.any(String) }],
    signerCalls: [{ keyId: job.keyId }],
    signaturePresent: true,
    retention: { policy: 'default@0' },
  });
  expect(body.events.map(({ to }) => to)).toContain('delivered');
  expect(body).not.toHaveProperty('file');
});

test('evidence verifies only where it was signed', async () => {
  const [ours, theirs] = [await started(), await started()];
  const { id } = await finished(ours.app);
  const evidence = `\ufeff${(await ours.app(`GET /v1/jobs/${id}/evidence`)).bytes}`;
  const verdictOf = async ({ app }) => (await app('POST /v1/verifications', { evidence })).body;
  expect(await verdictOf(ours)).toMatchObject({ verified: true, statement: { predicate: { jobId: id } } });
  expect(await verdictOf(theirs)).toEqual({
    verified: false,
    reason: expect.stringContaining('not signed with'),
    statement: null,
    withdrawn: false,
    supersededBy: null,
  });
});
