import { expect, test } from 'vitest';
import { takeSamples } from '../../../src/features/monitoring/samples.ts';
import { JobError } from '../../../src/index.ts';
import { finished, PDF, packetForm, started } from '../../http/fixtures.ts';
import { DAY, HOUR, MINUTE } from '../../support/clock.ts';
import { hookServer } from '../../support/hooks.ts';
import { contextIn, latch, openIn, watchedSigner } from '../../support/library.ts';
import { form } from '../../support/service.ts';
import { scrape, watched } from './support.ts';

const of = (name, more = '') => `${name}{tenant="default"${more && `,${more}`}}`;

test('the service reports what another process does, and retries page nobody', async () => {
  const { at, app } = await started({ worker: false });
  const [reached, resumed] = [latch(), latch()];
  const signer = watchedSigner(async (call) => {
    if (call <= 3) throw new JobError('unavailable', 'The signer is down.');
    reached.open();
    await resumed;
  });
  const chancery = await openIn(at, {}, { signer });
  const sealing = chancery.seal([at.write('a.pdf', PDF)]);
  await reached;
  const during = await scrape(app);
  expect(during[of('chancery_open_jobs', 'state="validated"')]).toBe(1);
  for (const name of [
    of('delivery_job_age_seconds', 'state="validated"'),
    of('chancery_oldest_admitted_job_age_seconds'),
    of('chancery_temporary_reserved_bytes', 'place="memory"'),
  ])
    expect(during[name], name).toBeGreaterThan(0);
  expect((await app('GET /v1/health')).body.firing).toBe(0);

  resumed.open();
  await sealing;
  await chancery.seal([at('a.pdf'), at.write('b.pdf', 'no PDF')]);
  await chancery.close();
  const after = await scrape(app);
  expect(after).toMatchObject({
    [of('chancery_retries_total', 'error_class="unavailable"')]: 3,
    [of('chancery_rejections_total', 'error_class="not_pdf"')]: 1,
    [of('chancery_duplicates_suppressed_total', 'match="business_key"')]: 1,
    [of('chancery_jobs_finished_total', 'outcome="delivered"')]: 1,
    [of('chancery_jobs_finished_total', 'outcome="rejected"')]: 1,
    [of('chancery_batch_completion_seconds_bucket', 'le="+Inf"')]: 2,
    [of('delivery_job_age_seconds', 'state="validated"')]: 0,
    [of('chancery_temporary_reserved_bytes', 'place="memory"')]: 0,
    [of('chancery_temporary_used_bytes', 'place="memory"')]: 0,
  });
  expect(after.chancery_audit_commit_seconds_count).toBeGreaterThan(8);
  expect(after.chancery_audit_commit_seconds_sum).toBeGreaterThan(0);
});

test('uploads count as batches, duplicates and validation rejections, and a refused message as lag', async () => {
  const receiver = await hookServer(() => [503]);
  const { app, as } = await started({ settings: { checkInterval: '50ms', webhooks: { allowPrivate: ['127.0.0.1'] } } });
  await (await as('admin'))('POST /v1/webhooks', { url: receiver.url });
  for (const _ of [1, 2]) await app('POST /v1/batches', form({ file: PDF }), { 'idempotency-key': 'once' });
  await app('POST /v1/seals', form({ file: PDF }));
  await finished(
    app,
    packetForm({ outputs: [{ name: 'part', split: 'only', total: 1, parts: [{ number: 1, pages: '1-9' }] }] }),
  );
  await expect
    .poll(() => scrape(app))
    .toMatchObject({
      [of('chancery_batch_completion_seconds_count')]: 1,
      [of('chancery_duplicates_suppressed_total', 'match="idempotency_key"')]: 1,
      [of('chancery_duplicates_suppressed_total', 'match="business_key"')]: 1,
      [of('chancery_rejections_total', 'error_class="validation_failed"')]: 1,
      [of('chancery_outbox_messages', 'channel="webhook"')]: 2,
      chancery_workers: 1,
    });
  expect((await scrape(app))[of('chancery_outbox_lag_seconds', 'channel="webhook"')]).toBeGreaterThan(0);
  const totalOf = async (outcome) =>
    (await app('GET /v1/health/samples')).body.samples.reduce((sum, sample) => sum + sample[outcome], 0);
  await expect.poll(async () => [await totalOf('delivered'), await totalOf('rejected')]).toEqual([1, 1]);
});

test("samples are a tenant's own, of the last hour unless asked, and kept for a day", async () => {
  const { at, api, service, clock, submit } = await watched({ worker: false });
  const context = await contextIn(at, { clock });
  const samples = async (query = '', caller = api) => (await caller(`GET /v1/health/samples${query}`)).body.samples;
  await submit();
  await takeSamples(context);
  clock.skip(2 * HOUR);
  await takeSamples(context);
  const [last, ...more] = await samples();
  expect([last, more]).toMatchObject([{ delivered: 0, rejected: 0, bytesReserved: 0, bytesUsed: 0 }, []]);
  expect(last.ageByState.accepted).toBeGreaterThanOrEqual((2 * HOUR) / 1000);
  expect(await samples('?minutes=180')).toMatchObject([{}, last]);
  expect(await samples('', await service.as('admin', 'other'))).toEqual([]);
  expect((await api('GET /v1/health/samples?minutes=0')).status).toBe(400);

  clock.skip(DAY - MINUTE);
  await takeSamples(context);
  const kept = await context.store.read((db) => db.selectFrom('samples').select('tenant').orderBy('tenant').execute());
  expect(kept.map(({ tenant }) => tenant)).toEqual(['default', 'default', 'other']);
});

test('throughput counts the jobs of a process that never wrote its counters', async () => {
  const { at, app } = await started({ settings: { checkInterval: '1h' } });
  for (const key of ['a', 'b']) await finished(app, packetForm({ key }));
  const context = await contextIn(at, { settings: { checkInterval: '1ms' } });
  await context.store.write(({ db }) => db.deleteFrom('measures').execute());
  await takeSamples(context);
  const { samples } = (await app('GET /v1/health/samples')).body;
  expect(samples.reduce((sum, { delivered }) => sum + delivered, 0)).toBe(2);
});
