import { existsSync, mkdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { jobOperations } from '../../src/app/jobs.ts';
import { quarantineOperations } from '../../src/app/quarantine.ts';
import { recordPurge } from '../../src/engine/outcomes.ts';
import { listAttempts } from '../../src/engine/queries/attempts.ts';
import { getJob } from '../../src/engine/queries/jobs.ts';
import { reconcile } from '../../src/engine/reconcile.ts';
import { JobError } from '../../src/index.ts';
import { seal } from '../../src/intake/seal.ts';
import { check } from '../faults/checker.ts';
import { sceneIn } from '../faults/scene.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { contextIn, latch, manualClock, openIn, watchedSigner } from '../support/library.ts';
import { contract } from '../support/pdf.ts';

const passwords = ['secret'];
const HOUR = 3_600_000;

/** Starts a job, and resolves once its callback holds the plaintext on disk. It goes on when `resume` is opened. */
async function holding(context, input) {
  const [entered, resume] = [latch(), latch()];
  const onPlaintext = () => {
    entered.open();
    return resume;
  };
  const done = seal(context, [input], { passwords, workspace: 'disk', onPlaintext });
  await entered;
  return { resume, done };
}

test('a directory that is on no record is purged, even while a repair waits for the store', async () => {
  const [at, asked, answered] = [scratch(), latch(), latch()];
  const context = await contextIn(at, { clock: manualClock() });
  const { resume, done } = await holding(context, at.write('a.pdf', contract()));
  const other = await contextIn(at, { clock: manualClock() });
  const stray = other.root.newDirectory();
  mkdirSync(stray, { mode: 0o700 });
  const write = () => Promise.resolve(asked.open()).then(() => answered);
  const clock = manualClock(Date.now() + HOUR);
  const reconciling = reconcile({ ...other, clock, store: { ...other.store, write } });
  await asked;
  const wasLeft = existsSync(stray);
  answered.open();
  resume.open();
  await Promise.all([reconciling, done]);
  expect(wasLeft).toBe(false);
});

test('an unknown failure is retried, parked, and finished after a redrive', async () => {
  const at = scratch();
  const signer = watchedSigner((call) => call <= 3 && Promise.reject(new Error('odd')));
  const chancery = await openIn(at, {}, { signer });
  const input = at.write('a.pdf', contract());
  for (const _run of [1, 2]) {
    const results = await chancery.seal(input, { passwords });
    expect(results).toMatchObject([{ state: 'parked', reason: expect.stringContaining('jobs redrive') }]);
  }
  expect(signer.calls).toHaveLength(3);
  for (const _run of [1, 2]) expect(await chancery.jobs.redrive(input)).toMatchObject({ state: 'accepted' });
  expect(await chancery.seal(input, { passwords })).toMatchObject([{ state: 'delivered' }]);
  await expect(chancery.jobs.reject(input)).rejects.toThrow('is signed');
});

test('the deadline rejects a parked job', async () => {
  const at = scratch();
  const clock = manualClock();
  const signer = watchedSigner(() => Promise.reject(new Error('odd')));
  const context = await contextIn(at, { clock, signer, settings: { unknownRetries: 0 } });
  const [{ jobId, state }] = await seal(context, [at.write('a.pdf', contract())], { passwords });
  expect(state).toBe('parked');
  clock.advance(24 * HOUR);
  await expect.poll(() => jobOperations(context).show(jobId)).toMatchObject({ errorClass: 'deadline_exceeded' });
});

test('the deadline ends the retries of a transient failure', async () => {
  const at = scratch();
  const onPlaintext = () => Promise.reject(new JobError('unavailable', 'Down.'));
  const chancery = await openIn(at, { deadline: '300ms' });
  const results = await chancery.seal(at.write('a.pdf', contract()), { passwords, onPlaintext });
  expect(results).toMatchObject([{ state: 'rejected', errorClass: 'deadline_exceeded' }]);
});

test('a job that outlasts the plaintext window is rejected, and no working file remains', async () => {
  const at = scratch();
  const clock = manualClock();
  const { done } = await holding(await contextIn(at, { clock }), at.write('a.pdf', contract()));
  clock.advance(HOUR / 4);
  expect(await done).toMatchObject([{ state: 'rejected', errorClass: 'timed_out' }]);
  await check(await sceneIn(at, { states: { rejected: 1 } }));
});

test("a lease is renewed during long work, and another worker leaves the job's directory alone", async () => {
  const at = scratch();
  const clock = manualClock();
  const [context, other] = [await contextIn(at, { clock }), await contextIn(at, { clock })];
  const input = at.write('a.pdf', contract());
  const { resume, done } = await holding(context, input);
  for (let beat = 0; beat < 10; beat++) {
    clock.advance(2000);
    const leaseUntil = new Date(clock.now() + 10_000).toISOString();
    await expect.poll(() => jobOperations(other).show(input)).toMatchObject({ attempts: [{ leaseUntil }] });
    await reconcile(other);
  }
  expect(filesHolding(at('data/work'), 'MARKER-TEXT')).toHaveLength(1);
  resume.open();
  expect(await done).toMatchObject([{ state: 'delivered' }]);
});

test('a worker that stalls while signing is visible, is taken over within 15 s, and is then fenced out', async () => {
  const at = scratch();
  const [stalled, resume] = [latch(), latch()];
  const slow = watchedSigner(() => {
    stalled.open();
    return resume;
  });
  const quick = watchedSigner(undefined, slow.keys);
  const [frozen, clock] = [manualClock(), manualClock()];
  const stale = await contextIn(at, { clock: frozen, signer: slow });
  const heir = await contextIn(at, { clock, signer: quick });
  const input = at.write('a.pdf', contract());
  const show = () => jobOperations(heir).show(input);

  const late = seal(stale, [input], { passwords, workspace: 'disk' });
  await stalled;
  expect(await show()).toMatchObject({ state: 'validated', keyId: null, signerCalls: [{ attempt: 1 }] });
  clock.advance(12_000);
  await expect.poll(show).toMatchObject({ state: 'accepted', attempts: [{ purgedAt: expect.any(String) }] });
  expect(filesIn(at('data/work'))).toEqual([]);
  expect(await seal(heir, [input], { passwords })).toMatchObject([{ state: 'delivered', replayed: false }]);

  const { events } = await show();
  resume.open();
  expect(await late).toMatchObject([{ state: 'delivered', replayed: true }]);
  expect(await show()).toMatchObject({ events, attempts: [{ errorClass: 'lease_lost' }, { errorClass: null }] });
  expect(quick.calls).toEqual(slow.calls);
  await check(await sceneIn(at, { signerCalls: [...slow.calls, ...quick.calls], publicKey: slow.publicKey }));
});

test('a worker that learns of its claim after a takeover decrypts nothing to disk', async () => {
  const at = scratch();
  const [claimed, resume, clock] = [latch(), latch(), manualClock()];
  let now = clock.now();
  const stale = await contextIn(at, { clock: { ...manualClock(), now: () => now } });
  const heir = await contextIn(at, { clock });
  const { write } = stale.store;
  stale.store.write = async (...args) => {
    const result = await write(...args);
    if (!result?.claimed) return result;
    claimed.open();
    return resume.then(() => result);
  };
  const tasks = vi.spyOn(stale.pool, 'run');
  const input = at.write('a.pdf', contract());

  const late = seal(stale, [input], { passwords, workspace: 'disk' });
  await claimed;
  clock.advance(12_000);
  now = clock.now();
  await expect
    .poll(() => jobOperations(heir).show(input))
    .toMatchObject({ attempts: [{ purgedAt: expect.any(String) }] });
  expect(await seal(heir, [input], { passwords })).toMatchObject([{ state: 'delivered' }]);
  resume.open();
  expect(await late).toMatchObject([{ state: 'delivered', replayed: true }]);
  expect(tasks.mock.calls.map(([name]) => name)).not.toContain('decrypt');
});

test('a host that is lost after it fenced an attempt, and before it purged, becomes an incident', async () => {
  const at = scratch();
  const clock = manualClock();
  const [lost, other] = [await contextIn(at, { clock: manualClock() }), await contextIn(at, { clock })];
  const { resume, done } = await holding(lost, at.write('a.pdf', contract()));
  await other.store.write(({ db }) =>
    db.updateTable('attempts').set({ hostId: 'far', endedAt: clock.now() }).execute(),
  );
  const { list } = quarantineOperations(other);
  expect(await list()).toEqual([]);
  clock.advance(other.settings.lease);
  expect(await list()).toMatchObject([{ host: 'far', error: 'host_lost', remaining: [expect.any(String)] }]);
  resume.open();
  await done;
});

test('late news of a failed purge quarantines the host, and leaves a purged attempt purged', async () => {
  const at = scratch();
  const context = await contextIn(at, { clock: manualClock() });
  const [{ jobId }] = await seal(context, [at.write('a.pdf', contract())], { passwords, workspace: 'disk' });
  const attempt = async () => (await context.store.read((db) => listAttempts(db, jobId)))[0];
  const [row, job] = [await attempt(), await context.store.read((db) => getJob(db, jobId))];
  await context.store.write((tx) => recordPurge(context, tx, { row, job, purgeError: 'EACCES' }));
  expect(await attempt()).toMatchObject({ purgedAt: row.purgedAt, purgeError: 'EACCES' });
  expect(await quarantineOperations(context).list()).toMatchObject([{ jobId, error: 'EACCES', remaining: [] }]);
});

test("an operator's rejection fences out the worker, which purges and signs nothing", async () => {
  const at = scratch();
  const signer = watchedSigner();
  const context = await contextIn(at, { clock: manualClock(), signer });
  const input = at.write('a.pdf', contract());
  const { resume, done } = await holding(context, input);
  for (const _run of [1, 2]) await jobOperations(context).reject(input, 'Sent by mistake.');
  resume.open();
  expect(await done).toMatchObject([{ errorClass: 'operator_rejected', reason: 'Sent by mistake.' }]);
  expect(signer.calls).toEqual([]);
  await check(await sceneIn(at, { states: { rejected: 1 } }));
});

test('a job that committed but could not record its purge is finished from the record', async () => {
  const at = scratch();
  const signer = watchedSigner();
  let writesLeft = Number.POSITIVE_INFINITY;
  async function openStore(data) {
    const store = await ADAPTERS.openStore(data);
    const failsAfterCommit = (change) => {
      if (signer.calls.length > 0) writesLeft = Math.min(writesLeft, 1);
      return writesLeft-- > 0 ? store.write(change) : Promise.reject(new Error('The store is gone.'));
    };
    return { ...store, write: failsAfterCommit };
  }
  const input = at.write('a.pdf', contract());
  const clock = manualClock();
  await expect(seal(await contextIn(at, { clock, signer, openStore }), [input], { passwords })).rejects.toThrow('gone');

  const later = await contextIn(at, { clock: manualClock(clock.now() + 11_000), signer });
  expect(await jobOperations(later).show(input)).toMatchObject({ state: 'delivered' });
  expect(signer.calls).toHaveLength(1);
});

test('a cancellation purges while the store is blocked', async () => {
  const at = scratch();
  const [blocked, unblock] = [latch(), latch()];
  const context = await contextIn(at, { clock: manualClock() });
  const stop = new AbortController();
  const onPlaintext = () =>
    void context.store.write(() => {
      blocked.open();
      return unblock;
    });
  const signal = stop.signal;
  const run = seal(context, [at.write('a.pdf', contract())], { passwords, workspace: 'disk', onPlaintext, signal });
  await blocked;
  stop.abort(new Error('stopped'));
  await expect.poll(() => filesIn(at('data/work'))).toEqual([]);
  unblock.open();
  await expect(run).rejects.toThrow('stopped');
});
