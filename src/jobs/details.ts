import type { Keyring } from '../keys/keyring.ts';
import type { Job } from '../store/schema.ts';

/** What a job records about its document that may be personal. It is stored only under the job's key. */
export interface Details {
  /** The input's absolute path. */
  path: string;
  id?: string | undefined;
}

export function detailsOf(keyring: Keyring, job: Job): Details {
  return JSON.parse(keyring.jobKey(job).unlock(job.details));
}

export function reasonOf(keyring: Keyring, job: Job, locked = job.reason): string | null {
  return locked === null ? null : keyring.jobKey(job).unlock(locked);
}

/** The business key of a file that has no digest because it cannot be read. */
export const unreadableKey = (path: string): string[] => ['unreadable', path];
