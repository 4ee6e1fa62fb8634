import { expect, test } from 'vitest';
import { enforceDeadlines } from '../../../src/engine/deadlines.ts';
import { backupOperations } from '../../../src/features/backup/operations.ts';
import { retentionOperations } from '../../../src/features/retention/operations.ts';
import { packetForm } from '../../http/fixtures.ts';
import { DAY, HOUR, MINUTE } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { serviceIn } from '../../support/service.ts';
import { AS_IF_REMOTE } from '../delivery/support.ts';
import { scrape, watched } from './support.ts';

const GREEN = { delivery: 'green', plaintext: 'green', firing: 0, alerts: [] };
const snapshotsOf = async (api) => (await api('GET /v1/health/snapshots')).body.snapshots;

test('a job pages once as its deadline nears, once as it passes, and no more when it is resubmitted', async () => {
  const { api, service, clock, context, submit, health, tick } = await watched({ worker: false });
  const jobId = await submit();
  clock.skip(22 * HOUR);
  expect([await health(), await tick()]).toMatchObject([GREEN, []]);

  clock.skip(HOUR + MINUTE);
  const stuck = { jobId, stalledTransition: 'accepted → admitted', signaturePresent: false };
  const near = { name: 'deadline_near', state: 'accepted', runbook: 'docs/runbook.md#deadline_near', ...stuck };
  expect(await tick()).toMatchObject([
    { type: 'alerts.firing', data: { tenant: 'default', delivery: 'red', plaintext: 'green', alerts: [near] } },
  ]);
  expect([await tick(), await tick()]).toEqual([[], []]);
  expect(await snapshotsOf(api)).toMatchObject([{ repeats: 3, alerts: [near], sentAt: expect.any(String) }]);
  const stranger = await service.as('admin', 'other');
  expect([await health(stranger), await snapshotsOf(stranger)]).toMatchObject([GREEN, []]);

  clock.skip(HOUR);
  await enforceDeadlines(context);
  const missed = { name: 'deadline_missed', state: 'rejected', ...stuck };
  expect(await tick()).toMatchObject([{ data: { alerts: [missed], resolved: [near] } }]);

  await api('POST /v1/packets?resubmit=true', packetForm());
  expect(await tick()).toMatchObject([{ type: 'alerts.resolved', data: { ...GREEN, resolved: [missed] } }]);
  expect([await tick(), (await snapshotsOf(api)).length]).toEqual([[], 3]);
});

test('a short deadline pages only in its last quarter, a queue never, and a miss for an hour', async () => {
  const { clock, context, submit, health } = await watched({ worker: false, settings: { deadline: '20m' } });
  for (let key = 0; key < 30; key++) await submit({ key: `k${key}` });
  clock.skip(10 * MINUTE);
  expect(await health()).toMatchObject(GREEN);
  clock.skip(6 * MINUTE);
  expect(await health()).toMatchObject({ firing: 30, alerts: Array(25).fill({ name: 'deadline_near' }) });
  clock.skip(5 * MINUTE);
  await enforceDeadlines(context);
  expect(await health()).toMatchObject({ firing: 30, alerts: Array(25).fill({ name: 'deadline_missed' }) });
  clock.skip(HOUR + 1000);
  expect(await health()).toMatchObject(GREEN);
});

test('a message that is refused is sent again under its id, and a later one tells what was missed', async () => {
  const answer = (count) => (count <= 2 ? [503] : undefined);
  const { api, clock, context, pager, submit, tick, failures } = await watched({ worker: false, answer });
  const jobId = await submit();
  clock.skip(23.5 * HOUR);
  expect(await tick()).toEqual(await tick());
  expect(pager.calls[1].headers['webhook-id']).toBe(pager.calls[0].headers['webhook-id']);
  expect([failures, await snapshotsOf(api)]).toMatchObject([['http_503', 'http_503'], [{ sentAt: null }]]);
  await context.meter.flush();
  expect(await scrape(api)).toMatchObject({ chancery_alert_send_failures_total: 2 });

  await api(`POST /v1/jobs/${jobId}/cancel`);
  expect(await tick()).toMatchObject([{ type: 'alerts.resolved', data: { resolved: [{ jobId }] } }]);
  expect(await tick()).toEqual([]);
});

test('a message tells of what is new, not of what has stood the longest', async () => {
  const answer = (count) => (count === 2 ? [503] : undefined);
  const { api, clock, submit, tick } = await watched({ worker: false, answer });
  const ids = [];
  for (const key of ['a', 'b', 'c']) {
    ids.push(await submit({ key }));
    clock.skip(10 * MINUTE);
  }
  const [a, b, c] = ids.map((jobId) => ({ jobId }));
  const told = ({ jobId }, raised) => [{ text: expect.stringContaining(jobId), data: { raised } }];
  clock.skip(22 * HOUR + 35 * MINUTE);
  expect(await tick()).toMatchObject(told(a, [a]));
  clock.skip(10 * MINUTE);
  expect(await tick()).toMatchObject(told(b, [b]));
  // That one was refused.
  clock.skip(10 * MINUTE);
  expect(await tick()).toMatchObject(told(b, [b, c]));

  await api(`POST /v1/jobs/${b.jobId}/cancel`);
  const text = '[default] Nothing new: 1 resolved, 2 still firing.';
  expect(await tick()).toMatchObject([{ text, data: { raised: [], resolved: [b] } }]);
});

test('a layer that does not acknowledge alerts after the grace, and a hold silences it', async () => {
  let status = 500;
  const archive = await hookServer(() => [status]);
  const settings = { webhooks: { allowPrivate: ['127.0.0.1'] } };
  const { api, clock, context, submit, health, tick } = await watched({ settings });
  const retention = retentionOperations(context);
  await retention.policies.add({ name: 'brief', inputs: '1d', artifacts: '1d', events: 'forever' });
  await retention.layers.add({ name: 'archive', url: archive.url });
  const { id: jobId } = await api.settled(await submit({ retention: 'brief' }));
  const overdue = (why) => ({
    name: 'deletion_overdue',
    jobId,
    stalledTransition: 'delivered → deleted',
    signaturePresent: true,
    summary: expect.stringMatching(why),
  });

  clock.skip(DAY + MINUTE);
  expect(await health()).toMatchObject(GREEN);
  clock.skip(HOUR);
  expect(await health()).toMatchObject({ alerts: [overdue('has not begun')] });
  await retention.run();
  const refused = { delivery: 'green', plaintext: 'red', alerts: [overdue('"archive".*http_500')] };
  expect(await tick()).toMatchObject([{ data: refused }]);
  expect(await scrape(api)).toMatchObject({ 'chancery_retention_overdue_jobs{tenant="default"}': 1 });

  for (const held of [{ id: jobId }, null]) {
    const hold = await retention.holds.place(held, 'Dispute');
    expect(await tick()).toMatchObject([{ type: 'alerts.resolved' }]);
    clock.skip(2 * HOUR);
    expect(await health()).toMatchObject(GREEN);
    await retention.holds.release(hold.id);
    expect(await health()).toMatchObject(GREEN);
    clock.skip(HOUR + 1000);
    expect(await tick()).toMatchObject([{ data: refused }]);
  }

  status = 204;
  await retention.run();
  expect(await tick()).toMatchObject([{ type: 'alerts.resolved' }]);
});

test('a backup excuses its copies until it expires, and the weekly report is sent once', async () => {
  const { at, api, clock, context, submit, health, tick } = await watched({ settings: { backupLifetime: '10d' } });
  const retention = retentionOperations(context);
  await retention.policies.add({ name: 'brief', inputs: '1d', artifacts: '1d', events: '1d' });
  await api.settled(await submit({ retention: 'brief' }));
  await backupOperations(context).create(at('backup'));
  clock.skip(2 * DAY);
  await retention.run();
  clock.skip(6 * DAY);
  await retention.run();
  expect(await health()).toMatchObject(GREEN);
  const overdue = expect.arrayContaining([expect.objectContaining({ layer: 'backup' })]);
  expect([await tick(), await tick()]).toMatchObject([[{ type: 'retention.reported', data: { overdue } }], []]);

  clock.skip(3 * DAY);
  expect((await health()).alerts).toMatchObject([{ summary: expect.stringContaining('"backup"') }]);
  await retention.run();
  expect(await health()).toMatchObject(GREEN);
});

test('events that are due alert once nothing else of their job is left', async () => {
  const { api, clock, context, submit, health } = await watched();
  const retention = retentionOperations(context);
  await retention.policies.add({ name: 'brief', inputs: '1d', artifacts: '1d', events: '3d' });
  const { id: jobId } = await api.settled(await submit({ retention: 'brief' }));
  clock.skip(2 * DAY);
  await retention.run();
  expect(await health()).toMatchObject(GREEN);
  clock.skip(2 * DAY);
  expect((await health()).alerts).toMatchObject([{ jobId, summary: expect.stringContaining('overdue events') }]);
});

test('an alertUrl without TLS is refused at the start', async () => {
  const starting = serviceIn(scratch(), { settings: { alertUrl: `http://[${AS_IF_REMOTE}]:1/` } });
  await expect(starting).rejects.toThrow('alertUrl: a webhook needs https');
});
