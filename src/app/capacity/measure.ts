import { diskNeedOf } from '../../adapters/database/queue.ts';
import { DRILL_TENANT } from '../../adapters/database/scope.ts';
import type { DecryptorDriver } from '../../adapters/decryptors/driver.ts';
import { classify, type ErrorClass } from '../../core/errors.ts';
import { type Caller, record } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import type { Sampled } from '../sample.ts';

export interface Measurement {
  size: number;
  memory: number;
  time: number;
}

const COMMITS_TIMED = 20;

/** Decrypts one document at a time, to nowhere: the bytes are only counted. */
export async function measureSample(driver: DecryptorDriver, sample: Sampled[], signal: AbortSignal) {
  const measured: Measurement[] = [];
  const failed: Partial<Record<ErrorClass, number>> = {};
  const measure = (document: Sampled) =>
    document(async (input, passwords) => {
      const start = performance.now();
      const { size } = await driver.decrypt({ input, passwords, destination: { descriptors: [] }, signal });
      const time = performance.now() - start;
      // Admission reserves more than most documents come to use, and it is the reservations that must fit.
      return { size: Math.max(size, diskNeedOf(input.size)), memory: driver.memoryFor(input.size), time };
    });
  for (const document of sample) {
    try {
      // The first run also loads and compiles the code.
      if (measured.length === 0) await measure(document);
      measured.push(await measure(document));
    } catch (error) {
      signal.throwIfAborted();
      const { errorClass } = classify(error);
      failed[errorClass] = (failed[errorClass] ?? 0) + 1;
    }
  }
  return { measured, failed };
}

/** Times real commits, of events in a log that is no user's. */
export async function timeCommits(context: Context, { actor }: Caller, signal: AbortSignal): Promise<number[]> {
  const times: number[] = [];
  while (times.length < COMMITS_TIMED) {
    signal.throwIfAborted();
    const start = performance.now();
    await record(context, { tenant: DRILL_TENANT, actor }, { action: 'commit_timed' });
    times.push(performance.now() - start);
  }
  return times;
}
