import { expect, test } from 'vitest';
import { classify } from '../../src/core/errors.ts';
import { afterFailure } from '../../src/core/retry.ts';
import { assertTransition, isTerminal, STATES, TRANSITIONS } from '../../src/core/states.ts';

function reachable(from) {
  const found = new Set(TRANSITIONS[from]);
  for (const state of found) for (const next of TRANSITIONS[state]) found.add(next);
  return found;
}

test('a job can end only as delivered or rejected, and can always end', () => {
  expect(STATES.filter(isTerminal)).toEqual(['delivered', 'rejected']);
  for (const state of STATES.filter((state) => !isTerminal(state))) expect(reachable(state)).toContain('rejected');
});

test('no way leads from the commit back to the signer, or past the purge', () => {
  expect([...reachable('committed')]).toEqual(['purged', 'delivered', 'rejected']);
  expect(() => assertTransition('committed', 'delivered')).toThrow('cannot go');
});

const policy = { retryDelay: 1000, maxRetryDelay: 10_000, unknownRetries: 2 };

test('a transient failure backs off with jitter, up to a ceiling', () => {
  const delay = (attempt, jitter) => afterFailure({ attempt, unknownFailures: 0 }, 'unavailable', policy, jitter).delay;
  expect([delay(1, 0), delay(1, 1), delay(3, 1), delay(5000, 1)]).toEqual([500, 1000, 4000, 10_000]);
});

test('a permanent failure rejects, and an unknown one parks once its retries are spent', () => {
  const next = (errorClass, unknownFailures) => afterFailure({ attempt: 1, unknownFailures }, errorClass, policy, 0);
  expect(next('not_pdf', 0).step.to).toBe('rejected');
  expect([0, 1, 2].map((before) => next('internal', before).step.to)).toEqual(['accepted', 'accepted', 'parked']);
});

test('a full disk is transient, and any other surprise is unknown', () => {
  expect(classify(Object.assign(new Error(), { code: 'ENOSPC' })).errorClass).toBe('unavailable');
  expect(classify(new TypeError('x')).errorClass).toBe('internal');
});
