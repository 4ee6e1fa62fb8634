import { expect, onTestFinished, test, vi } from 'vitest';
import { DRILL_TENANT } from '../../src/adapters/database/scope.ts';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { drill } from '../../src/app/drill/drill.ts';
import { localCaller } from '../../src/engine/caller.ts';
import { checkLimits } from '../../src/engine/limits.ts';
import { unpurgedAttempts } from '../../src/engine/queries/attempts.ts';
import { quarantine } from '../../src/engine/queries/quarantines.ts';
import { Semaphore } from '../../src/engine/semaphore.ts';
import { seal } from '../../src/intake/seal.ts';
import { OWN_HOOKS } from '../features/delivery/support.ts';
import { scrape, watched } from '../features/monitoring/support.ts';
import { vaultObjects } from '../support/backend.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { hookServer } from '../support/hooks.ts';
import { all, contextIn, latch, openIn, watchedSigner } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { serviceIn } from '../support/service.ts';

const passwords = ['secret'];
const RAISED = { concurrency: 500 };
const run = (context, signal = new AbortController().signal) => drill(context, localCaller(context), signal);
const failuresOf = ({ checks }) =>
  checks.filter(({ passed }) => !passed).map(({ name, detail }) => `${name}: ${detail}`);
const openJobs = ({ store }) =>
  store.read((db) => db.selectFrom('jobs').select('id').where('finishedAt', 'is', null).execute());

test('a drill passes beside a worker and a job that holds the whole disk budget, and users see none of it', async () => {
  const at = scratch();
  const hook = await hookServer();
  const settings = { webhooks: OWN_HOOKS, diskBudget: '100KiB' };
  await serviceIn(at, { settings, api: false });
  const chancery = await openIn(at, settings);
  await chancery.webhooks.add(hook.url);
  const [entered, resume] = [latch(), latch()];
  const onPlaintext = () => {
    entered.open();
    return resume;
  };
  const real = chancery.seal(at.write('a.pdf', contract()), { passwords, workspace: 'disk', onPlaintext });
  await entered;

  expect(failuresOf(await chancery.drill())).toEqual([]);
  expect([filesIn(at('data/work')).length, await vaultObjects(at)]).toEqual([1, []]);
  resume.open();
  const [{ jobId }] = await real;
  expect(await all(chancery.jobs.list())).toMatchObject([{ id: jobId, state: 'delivered' }]);
  expect((await chancery.jobs.show(jobId)).attempts).toHaveLength(1);
  await expect.poll(() => hook.calls.map(({ body }) => JSON.parse(body).data.jobId)).toEqual([jobId]);
  expect(await chancery.reconcile()).toMatchObject({ jobs: [], running: 0 });
});

test('what a drill leaves behind pages nobody, unless it is a purge that failed', async () => {
  const { at, context, api, clock, tick } = await watched({ worker: false });
  expect(failuresOf(await run(context))).toEqual([]);
  const [entered, resume] = [latch(), latch()];
  const onPlaintext = () => {
    entered.open();
    return resume;
  };
  const drilling = {
    ...context,
    settings: { ...context.settings, tenant: DRILL_TENANT, plaintextWindow: HOUR },
  };
  const held = seal(drilling, [at.write('a.pdf', contract())], { passwords, onPlaintext });
  await entered;
  clock.skip(20 * MINUTE);
  expect(await tick()).toEqual([]);
  expect(Object.keys(await scrape(api)).join()).not.toContain('drill');

  await context.store.write(async (tx) => quarantine(tx, (await unpurgedAttempts(tx.db))[0].id, clock.now()));
  const alerts = [
    { name: 'cleanup_incident', jobId: null, summary: expect.stringMatching(/^A drill had a purge fail/) },
  ];
  expect(await tick()).toMatchObject([{ type: 'alerts.firing', data: { tenant: 'default', alerts } }]);
  expect((await api('GET /v1/health')).body).toMatchObject({ plaintext: 'red', alerts });
  resume.open();
  await held;
});

test('where the disk workspace is forbidden, it passes without one', async () => {
  const context = await contextIn(scratch(), { settings: { allowDiskWorkspace: false } });
  const newDirectory = vi.spyOn(context.root, 'newDirectory');
  expect(failuresOf(await run(context))).toEqual([]);
  expect(newDirectory).not.toHaveBeenCalled();
});

const FAULTS = {
  'abandoned_plaintext: A job directory that is on no record was not removed': (context) => {
    context.root.directories = () => [];
  },
  'idempotent_lookup: The vault gave back other bytes': (context) => {
    context.vault.read = async function* () {
      yield Buffer.from('Something else.');
    };
  },
  'admission: [3-6] documents were admitted at once': () => {
    const open = vi.spyOn(Semaphore.prototype, 'acquire').mockResolvedValue(() => {});
    onTestFinished(() => open.mockRestore());
  },
  'rollback_reconciliation: A committed job was left committed': ({ worker, store }) => {
    const committed = new Set();
    store.watch(({ moved }) => {
      for (const { id, state } of moved) committed[state === 'committed' ? 'add' : 'delete'](id);
    });
    // While a signed job waits for it, reconciliation takes every attempt for a running one.
    worker.leases.has = (id) => committed.size > 0 || Map.prototype.has.call(worker.leases, id);
  },
};

test.each(Object.entries(FAULTS))('a fault fails its own check alone: %s', async (failure, breakIt) => {
  const at = scratch();
  const context = await contextIn(at, { settings: RAISED });
  breakIt(context);
  const report = await run(context);
  expect(failuresOf(report)).toEqual([expect.stringMatching(failure)]);
  expect([report.ready, await openJobs(context), filesIn(at('data/work'))]).toEqual([false, [], []]);
  await expect(checkLimits(context)).rejects.toThrow('need a passed drill');
});

test('a vault that takes nothing fails the drill', async () => {
  async function openBlobs(config) {
    const blobs = await ADAPTERS.openBlobs(config);
    return { ...blobs, files: { ...blobs.files, keep: () => Promise.reject(new Error('Denied.')) } };
  }
  const report = await run(await contextIn(scratch(), { openBlobs }));
  expect(failuresOf(report)).toEqual([expect.stringMatching(/idempotent_lookup.*Denied/)]);
});

test('a drill that is stopped leaves no open job and no plaintext', async () => {
  const at = scratch();
  const stop = new AbortController();
  const context = await contextIn(at, {
    signer: watchedSigner((call) => call === 3 && stop.abort(new Error('stopped'))),
  });
  await expect(run(context, stop.signal)).rejects.toThrow('stopped');
  expect([await openJobs(context), filesIn(at('data/work'))]).toEqual([[], []]);
});

test('raised limits stop work and nothing else, until a drill has passed', async () => {
  const at = scratch();
  at.write('a.pdf', contract('text', ''));
  const chancery = commandIn(at, { env: { CHANCERY_CONCURRENCY: '500' } });
  const refusal = { status: 2, stderr: expect.stringContaining('concurrency is 500, above its default of 384') };
  for (const command of [['seal', 'a.pdf'], ['worker']]) expect(await chancery(...command)).toMatchObject(refusal);
  expect(await chancery('jobs', 'list')).toMatchObject({ status: 0, stdout: '' });
  const drilled = await chancery('drill');
  expect(drilled.status, drilled.stdout).toBe(0);
  expect(drilled.stdout).toMatch(/Above their defaults: concurrency\.\n.* is ready for larger batches/);
  expect(await chancery('seal', 'a.pdf')).toMatchObject({ status: 0 });
});

test('each concurrency and byte limit is guarded, and an override lifts the guard', async () => {
  const at = scratch();
  const counts = { threads: 256, concurrency: 385, execConcurrency: 4096, workerConcurrency: 49 };
  const sizes = ['memoryBudget', 'maxFileSize', 'maxPacketSize', 'maxUploadSize', 'maxPreviewSize'];
  const smtp = { host: '127.0.0.1', from: 'office@school.example', maxAttachmentSize: '16MB' };
  const chancery = await openIn(at, { ...counts, ...Object.fromEntries(sizes.map((name) => [name, '99TB'])), smtp });
  const file = at.write('a.pdf', contract());
  const { message } = await chancery.packet([]).catch((error) => error);
  for (const name of [...Object.keys(counts), ...sizes, 'smtp.maxAttachmentSize'])
    expect(message).toContain(`${name} is`);
  expect([await chancery.override('limits', 'Tried.'), await chancery.override('limits', 'Again.')]).toEqual([
    true,
    false,
  ]);
  expect(await chancery.seal(file, { passwords })).toMatchObject([{ state: 'delivered' }]);
});
