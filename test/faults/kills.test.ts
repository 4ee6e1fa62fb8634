import { expect, test } from 'vitest';
import { sampleOf } from '../support/campaign.ts';
import { check } from './checker.ts';
import { installation } from './puppeteer.ts';

// The other states are never at rest: they share a transaction with the one that follows.
test.each([
  ['seal', ['accepted', 'admitted', 'decrypted', 'validated', 'committed', 'delivered']],
  ['packet', ['accepted', 'admitted', 'validated', 'committed', 'purged', 'delivered']],
])(
  'a %s keeps every promise through SIGKILL just before or just after a transition',
  { timeout: 300_000 },
  async (kind, states) => {
    // What a kill at each moment leaves. An odd stride takes the two sides of a commit by turns.
    const moments = sampleOf(states.flatMap((state, index) => [states[index - 1], state]).entries(), 3);
    const { run, again, scene } = await installation(kind, moments.length);
    const [left, known] = [[], new Set()];
    // Each process has a document of its own, and first repairs what the last one left.
    for (const [index, [moment]] of moments.entries()) {
      expect(await run({ number: index + 1, dieAt: moment + 1 })).toBeUndefined();
      const { jobs } = await check(await scene({ unsettled: true }));
      const job = jobs.find(({ id }) => !known.has(id));
      known.add(job?.id);
      left.push(job?.state);
    }
    expect(left).toEqual(moments.map(([, state]) => state));

    await again(moments.length);
    await check(await scene({ states: { delivered: moments.length } }));
  },
);
