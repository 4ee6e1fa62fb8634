import type { ErrorClass } from './errors.ts';

export const STATES = [
  'accepted',
  'admitted',
  'decrypted',
  'rendered',
  'validated',
  'signed',
  'committed',
  'purged',
  'delivered',
  'parked',
  'rejected',
] as const;

export type State = (typeof STATES)[number];

const ATTEMPT_FAILS = ['accepted', 'parked', 'rejected'] as const;

/** Where a job may go from each state. No edge leads from `committed` back to the signer. */
export const TRANSITIONS: Record<State, readonly State[]> = {
  accepted: ['admitted', 'rejected'],
  admitted: ['decrypted', ...ATTEMPT_FAILS],
  decrypted: ['rendered', 'validated', ...ATTEMPT_FAILS],
  rendered: ['validated', ...ATTEMPT_FAILS],
  validated: ['signed', ...ATTEMPT_FAILS],
  signed: ['committed', ...ATTEMPT_FAILS],
  committed: ['purged'],
  purged: ['delivered', 'rejected'],
  parked: ['accepted', 'rejected'],
  delivered: [],
  rejected: [],
};

/** One transition, and what its event says about it. */
export interface Step {
  to: State;
  /** When it happened, if that was before it is written. */
  at?: number;
  errorClass?: ErrorClass;
  reasonCode?: 'submitted' | 'resubmitted' | 'retry' | 'retries_spent' | 'takeover' | 'redrive';
}

export function isTerminal(state: State): boolean {
  return TRANSITIONS[state].length === 0;
}

/** Whether a worker's attempt is under way, and has not committed. */
export function isInAttempt(state: State): boolean {
  return TRANSITIONS[state].includes('parked');
}

export function assertTransition(from: State, to: State): void {
  if (!TRANSITIONS[from].includes(to)) throw new Error(`A job cannot go from ${from} to ${to}.`);
}

/** What a job's state promises of its other fields. */
export type ByState<Signed = unknown> =
  | ({ state: 'committed' | 'purged' | 'delivered'; resultSha256: string } & Signed)
  | { state: 'parked' | 'rejected'; errorClass: ErrorClass }
  | { state: Exclude<State, 'committed' | 'purged' | 'delivered' | 'parked' | 'rejected'> };
