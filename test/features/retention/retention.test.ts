import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createClient } from '../../../src/client/index.ts';
import { getJob } from '../../../src/engine/queries/jobs.ts';
import { backupOperations } from '../../../src/features/backup/operations.ts';
import { verify, verifyLog } from '../../../src/index.ts';
import { execute, servers, vaultObjects } from '../../support/backend.ts';
import { skippingClock } from '../../support/clock.ts';
import { commandIn } from '../../support/command.ts';
import { filesHolding, filesIn, scratch } from '../../support/folders.ts';
import { hookServer, verified } from '../../support/hooks.ts';
import { all, contextIn, openIn, watchedSigner } from '../../support/library.ts';
import { enrolment, pagesNamed, single } from '../../support/packets.ts';
import { contract } from '../../support/pdf.ts';
import { OWN_HOOKS, setUp, webhook } from '../delivery/support.ts';

const DAY = 86_400_000;
const SHORT = { name: 'short', inputs: '1d', artifacts: '10d', events: '100d' };
const AT_ONCE = { name: 'default', inputs: '0d', artifacts: '0d', events: 'forever' };

/** A service that has delivered a packet under SHORT, with an outside layer that answers `archive.status`. */
async function delivered(settings = {}) {
  const [clock, signer, recipient] = [skippingClock(), watchedSigner(), await hookServer()];
  const archive = Object.assign(await hookServer(() => [archive.status]), { status: 204 });
  const site = await setUp({ checkInterval: '1d', ...settings }, { parts: { clock }, signer });
  const client = createClient({ url: site.service.url, token: site.api.token });
  const { retention } = client;
  await retention.policies.add(SHORT);
  await retention.layers.add({ name: 'archive', url: archive.url, classes: ['artifacts'] });
  const request = [[webhook(recipient.url)], { retention: 'Short', reference: 'MARKER-17' }];
  const job = await site.outcome(...request);
  /** The layers that still have something of a class. */
  const holders = async (name) =>
    (await retention.manifest(job.id)).objects
      .filter((copy) => copy.class === name && copy.state !== 'deleted')
      .map(({ layer }) => layer)
      .sort();
  async function after(days) {
    clock.skip(days * DAY);
    await retention.run();
  }
  return {
    ...site,
    clock,
    signer,
    archive,
    client,
    retention,
    job,
    holders,
    after,
    replay: () => site.submit(...request),
  };
}

test('a packet goes from delivery to deletion in every layer, and can still be accounted for', async () => {
  const { at, clock, signer, archive, client, retention, job, holders, after, events, api, replay } = await delivered({
    maxLinkLifetime: '30d',
  });
  const [link] = await client.jobs.createLinks(job.id, { expiresIn: 30 * 86_400 });
  await backupOperations(await contextIn(at, { clock, signer })).create(at('backup'), { keep: '20d' });
  const receipt = await client.jobs.receipt(job.id);
  const { policy, anchor, classes } = await retention.manifest(job.id);
  expect([
    policy,
    ...Object.values(classes).map(({ dueAt }) => (Date.parse(dueAt) - Date.parse(anchor)) / DAY),
  ]).toEqual(['short@1', 1, 10, 100]);
  expect(await holders('inputs')).toEqual(['backup', 'database', 'vault']);

  await after(1);
  expect([await holders('inputs'), await holders('artifacts')]).toEqual([
    ['backup'],
    ['archive', 'backup', 'database', 'vault'],
  ]);
  expect((await fetch(link.url)).status).toBe(200);

  await after(9);
  expect([(await fetch(link.url)).status, (await api(`GET /v1/jobs/${job.id}/artifacts/packet.pdf`)).status]).toEqual([
    410, 410,
  ]);
  expect([await vaultObjects(at), await holders('artifacts')]).toEqual([[], ['backup']]);
  const { sha256 } = job.artifacts[0];
  expect(JSON.parse(archive.calls[0].body)).toMatchObject({
    type: 'deletion.requested',
    data: { jobId: job.id, reference: 'MARKER-17', sha256, policy, anchor },
  });
  expect(String((await api(`GET /v1/jobs/${job.id}`)).bytes)).not.toMatch(/MARKER|127\.0\.0\.1/);
  const completed = async () => (await events(job.id)).filter(({ action }) => action === 'deletion_completed');
  expect(await completed()).toEqual([]);

  await after(10);
  // The worker may be removing the backup at the same time.
  await expect.poll(() => retention.run().then(completed)).toHaveLength(2);
  expect(existsSync(at('backup'))).toBe(false);
  expect(await events(job.id)).toContainEqual(
    expect.objectContaining({ action: 'deleted', layer: 'vault', subject: sha256, policy }),
  );

  await after(80);
  expect(new Set((await events(job.id)).map(({ action }) => action))).toEqual(
    new Set(['deleted', 'deletion_completed']),
  );
  expect([await holders('events'), (await retention.report()).total]).toEqual([[], 0]);
  const [key, since] = [(await client.keys()).evidence, JSON.stringify(receipt)];
  const verdict = { verified: true, expired: receipt.events.length + 1 };
  expect(await client.audit.verify(since)).toMatchObject(verdict);
  expect(await verifyLog(at.write('log', await (await client.audit.export()).text()), { key, since })).toMatchObject(
    verdict,
  );
  const receipts = [
    at.write('before.json', since),
    at.write('after.json', JSON.stringify(await client.jobs.receipt(job.id))),
  ];
  expect(await verify(receipts, { key })).toMatchObject([{ verified: true }, { verified: true }]);

  expect(await replay()).toMatchObject({ status: 200, body: { id: job.id, state: 'delivered' } });
  clock.skip(DAY);
  await expect.poll(() => vaultObjects(at)).toEqual([]);
  expect(signer.calls).toHaveLength(1);
});

test('a worker deletes what is due unasked, and reports each week', async () => {
  const { clock, retention, holders, archive } = await delivered({ checkInterval: '50ms' });
  archive.status = 500;
  clock.skip(11 * DAY);
  await expect.poll(() => Promise.all(['inputs', 'artifacts'].map(holders))).toEqual([[], ['archive']]);
  clock.skip(7 * DAY);
  await expect.poll(retention.weeklyReports).toMatchObject([{ total: 1, overdue: [{ layer: 'archive' }] }, {}]);
});

test('a sweep that fails is in the log', async () => {
  const { at, clock, service } = await delivered({ checkInterval: '50ms' });
  execute(at, 'alter table holds rename to lost');
  clock.skip(DAY);
  await expect.poll(() => service.logged.join()).toContain('"during":"retention"');
});

test('a layer that fails to acknowledge stays in the report, and keeps the events, until it does', async () => {
  const { archive, retention, job, holders, after } = await delivered();
  archive.status = 503;
  await after(101);
  expect((await retention.report()).overdue).toMatchObject([
    { jobId: job.id, class: 'artifacts', layer: 'archive', state: 'deleting', error: 'http_503' },
    { class: 'events', layer: 'database', state: 'kept' },
  ]);
  await expect(retention.layers.remove('archive')).rejects.toThrow('still owes');
  archive.status = 200;
  await after(0);
  expect([(await retention.report()).total, await holders('events')]).toEqual([0, []]);
  expect(new Set(archive.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
});

test.each(['the job', 'the tenant'])('a hold on %s stops it all, until it is released', async (what) => {
  const { at, archive, client, retention, job, after } = await delivered();
  const place = () => retention.holds.place(what === 'the job' ? job.id : null, 'Dispute');
  const hold = await place();
  expect(await place()).toEqual(hold);
  await after(200);
  await expect(retention.erase(job.id)).rejects.toThrow('legal hold');
  expect(new Set((await retention.report()).overdue.map(({ state }) => state))).toEqual(new Set(['held']));
  expect([archive.calls, (await client.jobs.download(job.id, 'packet.pdf')).size]).toEqual([[], job.artifacts[0].size]);
  await retention.holds.release(hold.id);
  await after(0);
  expect([await vaultObjects(at), await retention.holds.list(), (await retention.report()).total]).toEqual([[], [], 0]);
});

test('an erasure comes before the deadline, can be tried first, and waits for a layer that an operator answers for', async () => {
  const { at, api, service, archive, client, retention, job, events } = await delivered();
  await retention.layers.add({ name: 'paper', classes: ['artifacts'] });
  const { deleted } = await retention.erase(job.id, { dryRun: true });
  expect([deleted, await vaultObjects(at)]).toMatchObject([6, { length: 2 }]);
  expect(await retention.erase(job.id)).toMatchObject({ deleted: 5, remaining: [{ layer: 'paper' }] });
  expect([(await retention.erase(job.id)).deleted, await vaultObjects(at)]).toEqual([0, []]);
  const grant = { tokenId: (await service.as('auditor')).id, reason: 'MARKER', expiresIn: 60 };
  expect((await api(`POST /v1/jobs/${job.id}/grants`, grant)).body).toMatchObject({ reason: '' });
  expect(verified(archive.calls[0], await client.webhooks.secret()).data.jobId).toBe(job.id);
  for (const acknowledged of [1, 0])
    expect(await retention.layers.acknowledge('paper', job.id)).toEqual({ acknowledged });
  await expect(retention.layers.acknowledge('vault', job.id)).rejects.toThrow('Only an outside layer');
  expect((await events(job.id)).filter(({ action }) => action === 'erasure_requested')).toMatchObject([
    { actor: expect.stringMatching(/^token:/) },
  ]);
});

test("exports go with their job, and the user's own files never do", async () => {
  const at = scratch();
  const signer = watchedSigner();
  const chancery = await openIn(at, {}, { signer });
  await chancery.retention.policies.add(AT_ONCE);
  const packet = enrolment(at);
  await chancery.packet(packet, { out: at('out') });
  await chancery.seal(at('out', 'enrolment.pdf'));
  writeFileSync(at('out', 'form-1-of-2.pdf'), 'edited');
  const plain = at.write('plain.pdf', pagesNamed('plain', 1));
  await chancery.seal([plain, { file: at.write('a.pdf', contract()), password: 'secret' }], { out: at('out') });
  const everything = filesIn(at('out'));

  const { deleted } = await chancery.retention.run({ dryRun: true });
  expect(filesIn(at('out'))).toEqual(everything);
  expect(await chancery.retention.run()).toEqual({ dryRun: false, deleted, remaining: [] });
  expect(filesIn(at('out'))).toEqual(['enrolment.pdf', 'form-1-of-2.pdf']);
  for (const name of ['plain', 'a', 'agreement', 'fees', 'forms'])
    expect(existsSync(at(`${name}.pdf`)), name).toBe(true);

  expect(await chancery.packet(packet, { out: at('again') })).toMatchObject([
    { replayed: true, reason: expect.stringContaining('deleted') },
  ]);
  expect([signer.calls.length, filesIn(at('again'))]).toEqual([4, []]);
});

test('an export stays if it was given as an input, in any way, and while another job keeps it', async () => {
  const at = scratch();
  const [chancery, other] = [await openIn(at), await openIn(at, { tenant: 'other' })];
  await chancery.retention.policies.add(AT_ONCE);
  const names = ['linked', 'merged', 'replayed', 'shared', 'theirs', 'unused'];
  const files = names.map((name) => at.write(`${name}.pdf`, pagesNamed(name, 1)));
  await chancery.seal(files, { out: at('out') });
  symlinkSync(at('out'), at('link'));
  await chancery.seal([at('link', 'linked.pdf'), at('out', 'replayed.pdf')]);
  await chancery.packet(single(at('out', 'merged.pdf')));
  await other.seal(at('out', 'theirs.pdf'));
  const [shared] = await other.seal(at('shared.pdf'), { out: at('out') });
  await chancery.seal(files, { out: at('out') });

  expect((await chancery.retention.run()).remaining).toEqual([]);
  expect(filesIn(at('out'))).toEqual(['linked.pdf', 'merged.pdf', 'replayed.pdf', 'shared.pdf', 'theirs.pdf']);
  await other.retention.erase(shared.jobId);
  expect(filesIn(at('out'))).toEqual(['linked.pdf', 'merged.pdf', 'replayed.pdf', 'theirs.pdf']);
});

test.skipIf(servers)("an erasure waits for a reader, to take the job's key out of SQLite's log", async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const [{ jobId }] = await chancery.packet(single(at.write('a.pdf', pagesNamed('a', 1))));
  const { store } = await contextIn(at);
  const { erasure, artifactKey } = await store.snapshot(async (db) => {
    const job = await getJob(db, jobId);
    const erasure = chancery.retention.erase(jobId);
    await expect.poll(async () => (await chancery.retention.manifest(jobId)).classes.artifacts.state).toBe('deleted');
    return { ...job, erasure };
  });
  await erasure;
  expect(filesHolding(at('data'), artifactKey)).toEqual([]);
});

test("a policy's new version leaves earlier jobs as they were, and is the tenant's own", async () => {
  const at = scratch();
  const { retention, seal } = await openIn(at, { webhooks: OWN_HOOKS });
  const sealed = async (name, policy) =>
    (await seal(at.write(`${name}.pdf`, pagesNamed(name, 1)), { retention: policy }))[0].jobId;
  await retention.policies.add(SHORT);
  const first = await sealed('first', 'short');
  const next = { ...SHORT, inputs: '24H', artifacts: ' 7 y', events: 'For ever' };
  for (const _ of [1, 2])
    expect(await retention.policies.add(next)).toMatchObject({
      version: 2,
      inputs: '1d',
      artifacts: '7y',
      events: 'forever',
    });
  const [old, fresh] = [await retention.manifest(first), await retention.manifest(await sealed('second', 'short'))];
  expect([old.policy, fresh.policy]).toEqual(['short@1', 'short@2']);
  expect(Date.parse(fresh.classes.artifacts.dueAt) - Date.parse(fresh.anchor)).toBe(2557 * DAY);

  await expect(sealed('third', 'long')).rejects.toThrow('no retention policy "long"');
  await expect(retention.policies.add({ ...SHORT, events: '2d' })).rejects.toThrow('no shorter than');
  await expect(retention.policies.add({ ...SHORT, inputs: '30' })).rejects.toThrow('a period such as');
  expect(await (await openIn(at, { tenant: 'other' })).retention.policies.list()).toMatchObject([{ name: 'default' }]);
  expect(await all(retention.report())).toEqual([]);
});

test('the commands hold, report, release and erase', async () => {
  const at = scratch();
  const chancery = commandIn(at);
  const original = readFileSync(at.write('a.pdf', pagesNamed('a', 1)));
  await chancery('retention', 'policies', 'add', 'default', '--inputs', '0d', '--artifacts', '0d', '--events', '7y');
  const [{ jobId }] = (await chancery('seal', 'a.pdf', '--out', 'out', '--json')).lines;
  const [{ id }] = (await chancery('retention', 'hold', 'a.pdf', '--reason', 'Dispute', '--json')).lines;
  expect(await chancery('retention', 'erase', jobId)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('legal hold'),
  });
  expect((await chancery('retention', 'report')).stdout).toMatch(new RegExp(`${jobId}  artifacts  export +held`));
  await chancery('retention', 'release', id);
  expect((await chancery('jobs', 'receipt', jobId, '--pdf', 'a.pdf')).stderr).toContain('replaces nothing');
  expect(await chancery('retention', 'erase', jobId)).toMatchObject({ status: 0, stdout: 'Deleted 2 objects.\n' });
  expect([filesIn(at('out')), readFileSync(at('a.pdf'))]).toEqual([[], original]);
});
