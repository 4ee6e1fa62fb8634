import { expect } from 'vitest';
import { openIn } from '../../support/library.ts';

export const BRISK = { watchInterval: '10ms', watchSettleTime: '40ms' };

/** A watch that is ready. `seen()` gives each result so far as "name: outcome", from the test's folder. */
export async function watchIn(at, inputs, options = {}, settings = {}) {
  const chancery = await openIn(at, { ...BRISK, ...settings });
  const stopper = new AbortController();
  const [results, skipped, notices] = [[], [], []];
  let ended;
  await new Promise((onReady, reject) => {
    ended = chancery.watch(inputs, {
      signal: stopper.signal,
      onReady: () => onReady(true),
      onResult: (result) => void results.push(result),
      onSkip: (each) => void skipped.push(each),
      onNotice: (text) => void notices.push(text),
      ...options,
    });
    ended.catch(reject);
  });
  const seen = () => results.map((result) => outcomeOf(result).replace(`${at()}/`, ''));
  const until = (...wanted) => expect.poll(() => seen().sort()).toEqual(wanted.sort());
  const stop = () => Promise.resolve(stopper.abort()).then(() => ended);
  return { chancery, results, skipped, notices, seen, until, stop };
}

export const outcomeOf = ({ file, errorClass, replayed }) =>
  `${file.replace(/^.*\.eml\//, '')}: ${errorClass ?? (replayed ? 'replayed' : 'sealed')}`;
