import { hash } from 'node:crypto';

/** Choices that depend on `seed` alone. */
export function randomFrom(seed) {
  let count = 0;
  const below = (limit) => hash('md5', `${seed}:${count++}`, 'buffer').readUInt32BE() % Math.max(limit, 1);
  return {
    below,
    oneIn: (odds) => below(odds) === 0,
    pick: (items) => items[below(items.length)],
    repeat(most, act) {
      for (let left = 1 + below(most); left > 0; left--) act();
    },
  };
}

/** `SEED` and `CASES` in the environment choose other cases than the quick set, or more. */
export const runs = (quick) => ({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.CASES ?? quick) });
