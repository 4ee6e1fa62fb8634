import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { mutantOf } from './mutants.ts';
import { pathsIn } from './paths.ts';
import { randomFrom, runs } from './random.ts';

const { seed: first, numRuns } = runs(100);
const MEMORY_CAP = 768 * 2 ** 20;
/** What a sender can act on. `timed_out` is not among them: no file this small may take that long. */
const REJECTIONS = [
  ...['not_pdf', 'malformed_pdf', 'wrong_password', 'unsupported_encryption', 'limit_exceeded', 'validation_failed'],
];

/** The checks on what we wrote ourselves. */
const OUR_OWN = /so it was not (signed|kept)/;

const peakMemory = () => process.resourceUsage().maxRSS * 1024;

test(`each of ${numRuns} mutated files ends in a result or a classified rejection`, { timeout: 0 }, async () => {
  const paths = pathsIn(scratch());
  const faults = new Map();
  const outcomes = {};
  for (let seed = first; seed < first + numRuns; seed++) {
    const mutant = mutantOf(randomFrom(seed));
    for (const [name, path] of Object.entries(paths)) {
      const report = (fault) => faults.has(fault) || faults.set(fault, `SEED=${seed} (${mutant.kind}, ${name})`);
      const before = peakMemory();
      const outcome = await path(mutant, randomFrom(`${seed} ${name}`)).then(
        () => 'result',
        (error) => {
          if (!REJECTIONS.includes(error.errorClass) || OUR_OWN.test(error.message))
            report(error.stack.split('\n', 5).join('\n'));
          return error.errorClass;
        },
      );
      if (peakMemory() > Math.max(before, MEMORY_CAP)) report(`It took ${peakMemory()} bytes of memory.`);
      outcomes[name] = { ...outcomes[name], [outcome]: (outcomes[name]?.[outcome] ?? 0) + 1 };
    }
  }
  if (process.env.CASES) console.table(outcomes);
  expect([...faults].map(([fault, replay]) => `${replay}: ${fault}`).join('\n\n')).toBe('');
  // Mutations that spoiled every file, or none, would test little.
  for (const { result, malformed_pdf } of numRuns < 100 ? [] : Object.values(outcomes)) {
    expect([result > numRuns / 4, malformed_pdf > 0]).toEqual([true, true]);
  }
});
