import type { Job } from '../adapters/database/schema.ts';
import type { JobKey, Keyring } from '../adapters/keys/keyring.ts';
import { JobError } from '../core/errors.ts';
import { isDeleted } from './queries/jobs.ts';

/** What a job records about itself that may be personal. It is stored only under the job's key. */
export interface Details {
  /** The absolute path of the input, or of the packet's JSON. Empty if there was no file. */
  path: string;
  /** Stands in for a `path` that has been deleted, so that the file is still known to be an original. */
  pathDigest?: string;
  /** A seal's business key, if it was given one. */
  id?: string | undefined;
  /** A packet's. */
  key?: string[];
  reference?: string | undefined;
  /** The digests of the zips and mails that a seal's input came in, from the outermost. */
  containers?: string[] | undefined;
  /** Whether its signature withdraws the job that it supersedes. */
  withdraws?: boolean | undefined;
  withdrawalReason?: string;
  /** The title of a packet's mail, kept here once the fields that it was made from are deleted. */
  title?: string;
  /** A packet's inputs, in order. One that could not be read has no digest. */
  manifest?: { id: string; sha256: string | null; size: number | null }[];
}

export function decryptDetails(keyring: Keyring, job: Job): Details {
  return JSON.parse(keyring.jobKey(job).decrypt(job.details));
}

export const pathDigest = (keyring: Keyring, path: string): string =>
  keyring.derived('path', path).toString('hex', 0, 16);

export function sourceDigestOf(keyring: Keyring, job: Job): string {
  const details = decryptDetails(keyring, job);
  return details.pathDigest ?? pathDigest(keyring, details.path);
}

export function decryptReason(keyring: Keyring, job: Job, encrypted = job.reason): string | null {
  return encrypted === null ? null : keyring.jobKey(job).decrypt(encrypted);
}

export const deletedError = ({ id }: Job): JobError =>
  new JobError(
    'export_failed',
    `The documents of job ${id} have been deleted. To make them again, give them a new key.`,
  );

export function unwrapKey(keyring: Keyring, job: Job, column: 'workingKey' | 'artifactKey'): JobKey {
  const wrapped = job[column];
  if (wrapped === null) throw deletedError(job);
  return keyring.jobKey(job, wrapped);
}

export function decryptSpec<Spec>(keyring: Keyring, job: Job): Spec | undefined {
  return job.order === null ? undefined : JSON.parse(unwrapKey(keyring, job, 'workingKey').decrypt(job.order));
}

/** Whether it makes PDFs with a signature in them. Unlike its spec, this outlasts every deletion. */
export const signsPdfs = ({ contentDigest }: Job): boolean => contentDigest !== null;

/** The business key of a file that has no digest because it cannot be read. */
export const unreadableKey = (path: string): string[] => ['unreadable', path];

/** A packet's key; or the id that a sealed document was given, or else its SHA-256. Null once that is deleted. */
export function decryptKey(keyring: Keyring, job: Job): string | string[] | null {
  const { key, id } = decryptDetails(keyring, job);
  return isDeleted(job, 'artifacts') ? null : (key ?? id ?? job.inputSha256);
}
