import { expect, test } from 'vitest';
import { check } from './checker.ts';
import { installation } from './puppeteer.ts';

// The other states are never at rest: they share a transaction with the one that follows.
test.each([
  ['seal', ['accepted', 'admitted', 'decrypted', 'validated', 'committed', 'delivered']],
  ['packet', ['accepted', 'admitted', 'validated', 'committed', 'purged', 'delivered']],
])(
  'a %s keeps every promise through SIGKILL just before and just after each transition',
  { timeout: 300_000 },
  async (kind, states) => {
    const moments = 2 * states.length;
    const { run, again, scene } = await installation(kind, moments);
    const [left, known] = [[], new Set()];
    // Each process has a document of its own, and first repairs what the last one left.
    for (let moment = 1; moment <= moments; moment++) {
      expect(await run({ number: moment, dieAt: moment })).toBeUndefined();
      const { jobs } = await check(await scene({ unsettled: true }));
      const job = jobs.find(({ id }) => !known.has(id));
      known.add(job?.id);
      left.push(job?.state);
    }
    expect(left).toEqual(states.flatMap((state, index) => [states[index - 1], state]));

    await again(moments);
    await check(await scene({ states: { delivered: moments } }));
  },
);
