import { expect, test } from 'vitest';
import { retentionOperations } from '../../../src/features/retention/operations.ts';
import { vaultObjects } from '../../support/backend.ts';
import { DAY, skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { contextIn, latch, openIn } from '../../support/library.ts';
import { pagesNamed } from '../../support/packets.ts';
import { OWN_HOOKS, sender, setUp } from '../delivery/support.ts';

const ADAY = { name: 'default', inputs: '1d', artifacts: '1d', events: '1d' };
const documents = (at, count) =>
  Array.from({ length: count }, (_, index) => at.write(`${index}.pdf`, pagesNamed(`${index}`, 1)));

test('while an outside layer hangs, a worker goes on deleting, for every tenant and from every other layer', async () => {
  const [clock, answered] = [skippingClock(), latch()];
  const [hung, sound] = [await hookServer(() => answered), await hookServer()];
  const { at, api, service, outcome } = await setUp({ checkInterval: '20ms' }, { parts: { clock } });
  await api('POST /v1/retention/policies', ADAY);
  for (const [name, { url }] of Object.entries({ hung, sound }))
    await api('POST /v1/retention/layers', { name, url, classes: ['artifacts'] });
  const first = await outcome([], { key: 'first' });
  clock.skip(2 * DAY);
  await expect.poll(() => hung.calls).toHaveLength(1);

  const other = await service.as('admin', 'other');
  await other('POST /v1/retention/policies', ADAY);
  await outcome([], { key: 'second' });
  await sender(other).outcome([]);
  clock.skip(2 * DAY);
  await expect.poll(async () => [await vaultObjects(at), sound.calls.length]).toEqual([[], 2]);
  // The first request is still open, so none of that waited for its end.
  const { objects } = (await api(`GET /v1/jobs/${first.id}/retention`)).body;
  expect(objects.filter(({ layer }) => layer === 'hung')).toMatchObject([{ state: 'deleting', error: null }]);
  answered.open();
  await expect.poll(async () => (await api('GET /v1/retention/report')).body.total).toBe(0);
});

test('a run deletes the events of other jobs while a layer hangs, and stops asking it', async () => {
  const [at, clock, answered] = [scratch(), skippingClock(), latch()];
  const hung = await hookServer(() => answered);
  const context = await contextIn(at, { clock, settings: { webhooks: OWN_HOOKS } });
  const retention = retentionOperations(context);
  const { seal } = await openIn(at);
  await retention.policies.add(ADAY);
  const [free, ...owed] = await seal(documents(at, 21));
  await retention.erase(free.jobId);
  await retention.layers.add({ name: 'hung', url: hung.url, classes: ['artifacts'] });
  clock.skip(2 * DAY);
  const run = retention.run();
  await expect
    .poll(async () => [hung.calls.length, (await retention.manifest(free.jobId)).classes.events.state])
    .toEqual([8, 'deleted']);
  expect((await retention.manifest(owed[0].jobId)).objects.filter(({ error }) => error)).toEqual([]);
  clock.skip(20_000);
  answered.open([504]);
  await run;
  expect(hung.calls).toHaveLength(8);
});

test('a layer that refuses many jobs for ever is still asked for the others', async () => {
  const at = scratch();
  const { retention, seal } = await openIn(at, { webhooks: OWN_HOOKS });
  await retention.policies.add({ ...ADAY, artifacts: '0d' });
  const last = (await seal(documents(at, 66)))
    .map(({ jobId }) => jobId)
    .sort()
    .at(-1);
  const archive = await hookServer((count) => [archive.calls[count - 1].body.includes(last) ? 204 : 409]);
  await retention.layers.add({ name: 'archive', url: archive.url, classes: ['artifacts'] });
  expect((await retention.run()).remaining).toHaveLength(65);
  expect((await retention.manifest(last)).classes.artifacts.state).toBe('deleted');
});
