import { expect, test } from 'vitest';
import { getFact, setFact } from '../../../src/adapters/database/facts.ts';
import * as statements from '../../../src/adapters/database/statements.ts';
import { jobOperations } from '../../../src/app/jobs.ts';
import { advance, getJob } from '../../../src/engine/queries/jobs.ts';
import { auditOperations } from '../../../src/features/audit/operations.ts';
import { seal } from '../../../src/intake/seal.ts';
import { scratch } from '../../support/folders.ts';
import { all, contextIn } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';

const author = { actor: 'test', now: 1 };

/** A store that holds one delivered and one rejected job. */
async function filled() {
  const at = scratch();
  const context = await contextIn(at);
  const inputs = [at.write('a.pdf', contract()), at.write('b.pdf', 'no PDF')];
  const results = await seal(context, inputs, { passwords: ['secret'], workspace: 'disk' });
  const [job] = await Promise.all(results.map(({ jobId }) => context.store.read((db) => getJob(db, jobId))));
  const rows = (table) => context.store.read((db) => db.selectFrom(table).selectAll().execute());
  const insert = (table, row) => context.store.write(({ db }) => db.insertInto(table).values(row).execute());
  return { ...context, context, at, inputs, results, job, rows, insert };
}

test('runs the whole lifecycle, its replay and its reports', async () => {
  const { context, inputs, results } = await filled();
  expect(results.map(({ state }) => state)).toEqual(['delivered', 'rejected']);
  expect(await seal(context, inputs, {})).toMatchObject([{ replayed: true }, { errorClass: 'not_pdf' }]);
  expect(await all(jobOperations(context).list())).toHaveLength(2);
  expect((await jobOperations(context).show(inputs[0])).events).toHaveLength(8);
  expect(await all(auditOperations(context).export())).toHaveLength(11);
});

test("puts the tenant and the job's schema version on each of its records", async () => {
  const { rows } = await filled();
  for (const table of ['jobs', 'attempts', 'signerCalls', 'signatures', 'events']) {
    expect((await rows(table))[0], table).toMatchObject({ tenant: 'default', schemaVersion: 1 });
  }
});

test('refuses a second job and a second signature for one key', async () => {
  const { job, rows, insert } = await filled();
  await expect(insert('jobs', { ...job, id: 'twin' })).rejects.toThrow(/unique/i);
  await insert('jobs', { ...job, id: 'twin', heldKey: null });
  await insert('signerCalls', { ...(await rows('signerCalls'))[0], jobId: 'twin' });
  await expect(insert('signatures', { ...(await rows('signatures'))[0], jobId: 'twin' })).rejects.toThrow(/unique/i);
});

test('changes nothing for a writer whose state or epoch is stale', async () => {
  const { store, job, rows, insert } = await filled();
  const fresh = { ...job, id: 'fresh', heldKey: 'other', state: 'accepted', epoch: 5 };
  await insert('jobs', fresh);
  const before = await rows('events');
  for (const stale of [{ epoch: 4 }, { state: 'parked' }]) {
    expect(
      await store.write((tx) => advance(tx, { ...fresh, ...stale }, [{ to: 'rejected' }], author)),
    ).toBeUndefined();
  }
  expect(await rows('events')).toEqual(before);
});

test('undoes a failed write with its events, and keeps the others of its group', async () => {
  const { store, job, rows, insert } = await filled();
  const jobs = ['a', 'b', 'c'].map((id) => ({ ...job, id, heldKey: id, state: 'accepted' }));
  await insert('jobs', jobs);
  const admit = (job) =>
    store.write(async (tx) => {
      await advance(tx, job, [{ to: 'admitted' }], author);
      if (job.id === 'b') throw new Error('no');
    });
  await Promise.allSettled(jobs.map(admit));
  expect((await rows('jobs')).filter(({ state }) => state === 'admitted').map(({ id }) => id)).toEqual(['a', 'c']);
  expect((await rows('events')).slice(-2).map(({ jobId }) => jobId)).toEqual(['a', 'c']);
});

test('opens a database that a later release has added to', async () => {
  const { at, insert, job } = await filled();
  await insert('migrations', { version: 1000 });
  const { store: again } = await contextIn(at);
  expect(await again.read((db) => getJob(db, job.id))).toEqual(job);
});

test('a read inside a write answers, and sees only what is committed', async () => {
  const { store } = await contextIn(scratch());
  const seen = await store.write(async ({ db }) => {
    await setFact(db, 'probedAt', 'now');
    return [await getFact(db, 'probedAt'), await store.read((other) => getFact(other, 'probedAt'))];
  });
  expect(seen).toEqual(['now', undefined]);
  expect(await store.read((db) => getFact(db, 'probedAt'))).toBe('now');
});

test('binds values by their columns, in whatever order a row has them', async () => {
  const { store } = await contextIn(scratch());
  const rows = [
    { name: 'a', value: '1' },
    { value: '2', name: 'b' },
  ];
  await store.write(({ db }) => statements.insert(db, 'facts', rows));
  expect(await store.read((db) => statements.select(db, 'facts', { value: '2', name: 'b' }))).toEqual([rows[1]]);
  const incomplete = store.write(({ db }) => statements.update(db, 'facts', { value: undefined }, { name: 'a' }));
  await expect(incomplete).rejects.toThrow('no value for "value"');
});
