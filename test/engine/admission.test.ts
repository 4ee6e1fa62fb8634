import { expect, test } from 'vitest';
import { Semaphore } from '../../src/engine/semaphore.ts';
import { seal } from '../../src/intake/seal.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { contextIn, latch, openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';

const passwords = ['secret'];
const { signal } = new AbortController();

test('a large request is not overtaken by small ones that would fit', async () => {
  const gate = new Semaphore(10);
  const order = [];
  const release = await gate.acquire(5, signal);
  const waiting = [10, 1, 2].map(async (weight) => {
    const leave = await gate.acquire(weight, signal);
    order.push(weight);
    leave();
  });
  release();
  await Promise.all(waiting);
  expect(order).toEqual([10, 1, 2]);
});

test('a request that is cancelled stops holding up the line', async () => {
  const gate = new Semaphore(10);
  await gate.acquire(5, signal);
  const stop = new AbortController();
  const [large, small] = [gate.acquire(10, stop.signal), gate.acquire(1, signal)];
  stop.abort(new Error('stopped'));
  await expect(large).rejects.toThrow('stopped');
  await expect(small).resolves.toBeTypeOf('function');
});

test.each([
  ['disk', { diskBudget: '100KiB' }],
  ['memory', { memoryBudget: '800KiB' }],
])('a full %s budget defers each job until the last is purged', async (_, budget) => {
  const at = scratch();
  const inputs = ['a', 'b', 'c', 'd'].map((name) => at.write(`${name}.pdf`, contract(name)));
  const held = [];
  const onPlaintext = () => void held.push(filesIn(at('data/work')).length);
  const chancery = await openIn(at, { ...budget, execConcurrency: 4 });
  await chancery.override('limits', 'More jobs at once than cores.');
  const results = await chancery.seal(inputs, { passwords, workspace: 'disk', onPlaintext });
  expect(results.map(({ state }) => state)).toEqual(Array(4).fill('delivered'));
  expect(held).toEqual([1, 1, 1, 1]);
});

test('workers share the disk budget', async () => {
  const at = scratch();
  const [one, two] = [await openIn(at, { diskBudget: '100KiB' }), await openIn(at, { diskBudget: '100KiB' })];
  const [entered, resume] = [latch(), latch()];
  const onPlaintext = () => {
    entered.open();
    return resume;
  };
  const first = one.seal(at.write('a.pdf', contract('a')), { passwords, workspace: 'disk', onPlaintext });
  await entered;
  const second = two.seal(at.write('b.pdf', contract('b')), { passwords, workspace: 'disk' });
  await expect.poll(() => one.jobs.show(at('b.pdf')).catch(() => {})).toMatchObject({ state: 'accepted' });
  resume.open();
  await Promise.all([first, second]);
  const [a, b] = await Promise.all(['a.pdf', 'b.pdf'].map(async (name) => (await one.jobs.show(at(name))).attempts[0]));
  expect(b.startedAt >= a.purgedAt).toBe(true);
});

test.each([
  ['memoryBudget', { memoryBudget: '1KiB' }],
  ['diskBudget', { diskBudget: '1KiB' }],
  ['maxFileSize', { maxFileSize: '100' }],
])('a document that can never fit %s is rejected without an attempt', async (name, settings) => {
  const at = scratch();
  const chancery = await openIn(at, settings);
  const [result] = await chancery.seal(at.write('a.pdf', contract()), { passwords, workspace: 'disk' });
  expect(result).toMatchObject({ errorClass: 'limit_exceeded', reason: expect.stringContaining(name) });
  expect((await chancery.jobs.show(result.jobId)).attempts).toEqual([]);
});

test('by default a job waits rather than leave less than a quarter of the volume free', async () => {
  const at = scratch();
  const context = await contextIn(at, { settings: { diskFreePercent: undefined } });
  const volume = { capacity: 4e9, available: 1e9 + 1000 };
  const notices = [];
  const onNotice = (notice) => {
    notices.push(notice);
    volume.available += 1e6;
  };
  const crowded = { ...context, root: { ...context.root, volume: () => volume } };
  const results = await seal(crowded, [at.write('a.pdf', contract())], { passwords, workspace: 'disk', onNotice });
  expect(results).toMatchObject([{ state: 'delivered' }]);
  expect(notices).toEqual([expect.stringContaining('Waiting for space')]);
});
