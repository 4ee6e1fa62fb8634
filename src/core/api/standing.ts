import type { Batch } from './resources.ts';

/** A batch's documents as its reader sees them today. Its `delivered` and `rejected` count first outcomes, which never change. */
export function standingOf({ total, open, withdrawn, unresolved }: Batch) {
  return { delivered: total - open - withdrawn - unresolved, rejected: unresolved, withdrawn, open };
}
