import { type ErrorClass, kindOf } from './errors.ts';
import type { Step } from './states.ts';

interface RetryPolicy {
  retryDelay: number;
  maxRetryDelay: number;
  unknownRetries: number;
}

interface Verdict {
  step: Step;
  /** Milliseconds until the next attempt may start. */
  delay: number;
  unknownFailures: number;
}

/** Decides where a failed attempt leaves its job. `jitter` is a random number in [0, 1). */
export function afterFailure(
  job: { attempt: number; unknownFailures: number },
  errorClass: ErrorClass,
  policy: RetryPolicy,
  jitter: number,
): Verdict {
  const kind = kindOf(errorClass);
  const unknownFailures = job.unknownFailures + (kind === 'unknown' ? 1 : 0);
  if (kind === 'permanent') return { step: { to: 'rejected', errorClass }, delay: 0, unknownFailures };
  if (unknownFailures > policy.unknownRetries) {
    return { step: { to: 'parked', errorClass, reasonCode: 'retries_spent' }, delay: 0, unknownFailures };
  }
  // These say that nothing is out of order, so there is nothing to back off from.
  const blameless = errorClass === 'interrupted' || errorClass === 'lease_lost' || errorClass === 'memory_raised';
  const delay = blameless ? 0 : backoff(job.attempt, policy, jitter);
  return { step: { to: 'accepted', errorClass, reasonCode: 'retry' }, delay, unknownFailures };
}

/** Doubles with each attempt, and is cut by up to half so that retries spread out. */
export function backoff(
  attempt: number,
  { retryDelay, maxRetryDelay }: Omit<RetryPolicy, 'unknownRetries'>,
  jitter: number,
): number {
  return Math.round((Math.min(retryDelay * 2 ** (attempt - 1), maxRetryDelay) * (1 + jitter)) / 2);
}
