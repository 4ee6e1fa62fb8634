import { expect, test } from 'vitest';
import { execute } from '../../support/backend.ts';
import { commandIn } from '../../support/command.ts';
import { filesHolding, scratch } from '../../support/folders.ts';
import { all, openIn } from '../../support/library.ts';
import { mailServer } from '../../support/mail.ts';
import { contract } from '../../support/pdf.ts';
import { email, setUp } from '../delivery/support.ts';

const found = async (api, query) =>
  (await api(`GET /v1/jobs?order=oldest&${new URLSearchParams(query)}`)).body.jobs.map(({ id }) => id);

test("a pupil's jobs are found, held and erased together, and nobody else's", async () => {
  const { at, api, outcome, submit } = await setUp();
  const make = async (key, more) => (await outcome([], { key, ...more })).id;
  const first = await make(['SUBJ-6', 'offer', 1], { subjects: ['SUBJ-6'] });
  const second = await make('corrected', { supersedes: ['SUBJ-6', 'offer', 1] });
  const [untagged, other] = [await make(['SUBJ-6', 'offer', 3]), await make('other', { subjects: ['SUBJ-7'] })];
  expect(await found(api, { subject: 'subj-6 ' })).toEqual([first, second]);
  expect(filesHolding(at('data'), 'SUBJ')).toEqual([]);

  const { retention, jobs } = await openIn(at);
  expect(await retention.holds.placeOnSubject('SUBJ-6', 'Dispute')).toHaveLength(2);
  const later = await make('later');
  await submit([], { key: 'later', subjects: ['SUBJ-6'] });
  await expect(retention.erase(later.slice(-8))).rejects.toThrow('legal hold');
  expect((await api('POST /v1/subjects/release', { subject: 'SUBJ-6' })).body.released).toHaveLength(3);

  const { otherVersions } = await retention.erase(second, { dryRun: true });
  expect(otherVersions.map(({ id }) => id)).toEqual([first, untagged]);
  const erased = await commandIn(at)('retention', 'erase', '--subject', 'SUBJ-6');
  expect(erased).toMatchObject({ status: 0, stdout: expect.stringContaining(`${untagged}  SUBJ-6 / offer / 3`) });
  expect((await all(jobs.list())).filter(({ key }) => key).map(({ id }) => id)).toEqual([untagged, other]);
  expect((await api(`GET /v1/jobs/${first}/artifacts/packet.pdf`)).status).toBe(410);
  expect(await found(api, { search: 'offer' })).toEqual([untagged]);
  expect((await api('POST /v1/subjects/erase', { subject: 'SUBJ-6' })).body).toMatchObject({ deleted: 0 });
  expect((await api('POST /v1/subjects/erase', { subject: 'SUBJ-66' })).status).toBe(404);
});

test('a search finds a part of a key, a reference or an address, in the jobs of an earlier release too', async () => {
  const { at, api, outcome, service } = await setUp({ smtp: (await mailServer()).smtp });
  const { id, deliveries } = await outcome([email()], { key: ['S006', 'offer', 'v1'], reference: 'Autumn intake' });
  await api(`POST /v1/deliveries/${deliveries[0].id.slice(-8)}/resend`, { to: 'father@home.example' });
  const texts = ['s006', 'S006/offer/v1', 'autumn intake', 'Zoe@home.example', 'father@home.example', id.slice(-8)];
  for (const _ of ['new', 'old']) {
    for (const search of texts) expect(await found(api, { search }), search).toEqual([id]);
    await execute(at, 'delete from "terms"; update "jobs" set "indexed" = null');
  }
  expect([
    await found(api, { search: 'S00' }),
    await found(await service.as('admin', 'other'), { search: 's006' }),
  ]).toEqual([[], []]);
  expect((await api(`GET /v1/jobs/${id.slice(-8)}`)).body.id).toBe(id);
});

test('a token is revoked by the short id that a timeline shows, in its own tenant only', async () => {
  const { api, service } = await setUp();
  const [operator, stranger] = [await service.as('operator'), await service.as('admin', 'other')];
  const revoking = `DELETE /v1/tokens/${operator.id.slice(-8)}`;
  expect((await stranger(revoking)).status).toBe(404);
  await api(revoking);
  expect((await operator('GET /v1/jobs')).status).toBe(401);
});

test('a file that is sealed again with a subject is found by it', async () => {
  const at = scratch();
  const file = at.write('a.pdf', contract('a'));
  const { seal, jobs } = await openIn(at);
  const [{ jobId }] = await seal(file, { passwords: ['secret'] });
  await seal(file, { passwords: ['secret'], subjects: ['S006'] });
  expect(await all(jobs.list({ subject: 'S006' }))).toMatchObject([{ id: jobId }]);
});
