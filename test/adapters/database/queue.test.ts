import { v7 as uuid } from 'uuid';
import { expect, onTestFinished, test } from 'vitest';
import { MIGRATIONS } from '../../../src/adapters/database/migrate.ts';
import { rejectOversized } from '../../../src/engine/oversized.ts';
import { prepareJobs } from '../../../src/engine/prepare.ts';
import { acceptJobs, advance, getJob } from '../../../src/engine/queries/jobs.ts';
import { servers } from '../../support/backend.ts';
import { HOUR, skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { contextIn, latch } from '../../support/library.ts';

const MiB = 2 ** 20;

async function opened(at = scratch(), options = {}) {
  const context = await contextIn(at, options);
  const { store, clock, worker } = context;
  let count = 0;
  const [{ job: model }] = await prepareJobs(context, 'default', [
    { kind: context.kinds.seal, request: {}, path: '', inputs: [] },
  ]);
  function newJob({ tenant = 'default', ...changes } = {}) {
    const keyDigest = context.keyring.digest(tenant, [`${count++}`]);
    const id = uuid();
    return {
      ...model,
      id,
      wrappedKey: context.keyring.newJobKey(id).wrapped,
      tenant,
      keyDigest,
      heldKey: keyDigest,
      request: 'uploaded',
      memoryBytes: MiB,
      ...changes,
    };
  }
  async function add(...wanted) {
    const jobs = wanted.map(newJob);
    await store.write((tx) => acceptJobs(tx, jobs, worker.author()));
    return jobs;
  }
  const capacity = { schemaVersion: 1, memoryBudget: 64 * MiB, diskBudget: null, diskKinds: ['seal'], count: 10 };
  const take = (changes = {}) => store.queue.take({ ...capacity, now: clock.now(), ...changes });
  const taken = async (changes) => (await take(changes)).map(({ job }) => job.id);
  return { ...context, context, at, newJob, add, take, taken };
}

test('hands out a job once, and again if it is given back unclaimed', async () => {
  const { add, take, taken } = await opened();
  const [{ id }] = await add({});
  const [ticket] = await take();
  expect([ticket.job.id, await taken()]).toEqual([id, []]);
  await ticket.done();
  await expect.poll(taken).toEqual([id]);
});

test('holds nothing of a transaction that failed, nor of a job that has ended', async () => {
  const { store, worker, newJob, add, taken } = await opened();
  const failing = store.write(async (tx) => {
    await acceptJobs(tx, [newJob()], worker.author());
    // The events are written after the jobs are enqueued, and this one breaks a constraint.
    tx.events.push({ ...tx.events[0], body: null });
  });
  await expect(failing).rejects.toThrow(/null/i);
  const [ended, waiting] = await add({}, {});
  await store.write((tx) => advance(tx, ended, [{ to: 'rejected' }], worker.author()));
  expect(await taken()).toEqual([waiting.id]);
});

test('keeps a job until it is due, and gives the nearest deadline first', async () => {
  const { clock, add, taken } = await opened();
  const inHours = (hours) => clock.now() + hours * 3_600_000;
  const [, late, soon] = await add(
    { readyAt: inHours(1), deadline: inHours(2) },
    { deadline: inHours(9) },
    { deadline: inHours(3) },
  );
  expect([await taken({ count: 1 }), await taken()]).toEqual([[soon.id], [late.id]]);
});

test("one tenant's 4,000 jobs do not hold up another's", async () => {
  const { add, taken } = await opened();
  await add(...Array.from({ length: 4000 }, () => ({ tenant: 'bulk' })));
  const [urgent] = await add({ tenant: 'school' });
  expect([...(await taken({ count: 1 })), ...(await taken({ count: 1 }))]).toContain(urgent.id);
});

test('gives a worker only what fits its budgets, and only versions that it knows', async () => {
  const { add, taken } = await opened();
  const [large, newer, long, plain] = await add(
    { memoryBytes: 65 * MiB },
    { schemaVersion: 2 },
    { inputSize: 90 * MiB },
    {},
  );
  expect(await taken({ diskBudget: 100 * MiB })).toEqual([plain.id]);
  await expect.poll(taken).toEqual([long.id]);
  expect(await taken({ memoryBudget: 65 * MiB })).toEqual([large.id]);
  expect(await taken({ schemaVersion: 2 })).toEqual([newer.id]);
});

test('a job that fits no worker is rejected', async () => {
  const clock = skippingClock({ wakes: false });
  const { context, store, worker, add } = await opened(scratch(), { clock, settings: { memoryBudget: '64MiB' } });
  const [large, small] = await add({ memoryBytes: 65 * MiB }, {});
  clock.skip(HOUR);
  worker.registration = { ...worker.registration, role: 'worker' };
  await store.write((tx) => worker.announce(tx));
  await rejectOversized(context);
  const jobs = await Promise.all([large, small].map(({ id }) => store.read((db) => getJob(db, id))));
  expect(jobs).toMatchObject([{ errorClass: 'limit_exceeded' }, { state: 'accepted' }]);
});

test('several processes start and migrate at once, and agree on the keys', async () => {
  const at = scratch();
  const contexts = await Promise.all([1, 2, 3, 4].map(() => opened(at)));
  await Promise.all(contexts.map(({ take }) => take()));
  expect(new Set(contexts.map(({ keyring }) => keyring.digest('', []))).size).toBe(1);
});

test('migrations only add, and no new column needs a value from an earlier release', () => {
  const statements = ['sqlite', 'postgres'].flatMap((kind) => MIGRATIONS.flatMap((migration) => migration(kind)));
  for (const statement of statements) {
    expect(statement).toMatch(
      /^(create (table|(unique )?index|trigger|function) |alter table "\w+" add "|insert into )/,
    );
    if (/^alter.* not null/s.test(statement)) expect(statement).toContain(' default ');
  }
});

test.runIf(servers)('a periodic task runs in one process at a time', async () => {
  const at = scratch();
  const [one, other] = [await opened(at), await opened(at)];
  const [begun, finish, runs] = [latch(), latch(), []];
  const first = one.store.queue.alone('task', 1, () => {
    begun.open();
    return finish;
  });
  await begun;
  const tryOther = () => other.store.queue.alone('task', 1, async () => runs.push('other')).then(() => runs);
  expect(await tryOther()).toEqual([]);
  finish.open();
  await first;
  await expect.poll(tryOther).toEqual(['other']);
});

test.runIf(servers)("time comes from the database, whatever this machine's clock says", async () => {
  const [now, truth] = [Date.now, Date.now()];
  Date.now = () => now() + 86_400_000;
  onTestFinished(() => {
    Date.now = now;
  });
  const { clock } = await opened();
  expect(clock.now()).toBeGreaterThanOrEqual(truth);
  expect(clock.now()).toBeLessThanOrEqual(now() + 1);
});
