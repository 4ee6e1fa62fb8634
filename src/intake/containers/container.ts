import { JobError } from '../../core/errors.ts';
import type { ZipMember } from '../../core/zip-member.ts';
import type { Chunks } from './bytes.ts';

export const CONTAINER_LIMITS = {
  depth: 4,
  /** These two are of a container and all those within it. */
  members: 10_000,
  inflatedBytes: 16 * 2 ** 30,
  /** A container may inflate to so many times its size, and the allowance besides. Encrypted PDFs do not shrink at all. */
  ratio: 100,
  allowance: 64 * 2 ** 20,
  mailBytes: 64 * 2 ** 20,
};

/** Lends `use` the passwords to try. They are fetched only if a member is encrypted. */
export type Passwords = <T>(use: (passwords: string[]) => Promise<T>) => Promise<T>;

export interface Entry {
  /** As the sender wrote it. */
  name: string;
  /** As it is stated. No more is ever inflated. */
  size: number;
  /** If it is an unencrypted member of a zip. */
  zipped?: ZipMember | undefined;
  /** Why it is no file, if it is none. */
  oddity?: string | undefined;
  /** `consume` is called anew if a password turns out to be wrong. A chunk is zeroed once the next is taken. */
  read<T>(passwords: Passwords, consume: (chunks: Chunks) => Promise<T>): Promise<T>;
}

export interface Container {
  entries: Entry[];
  /** A mail's, in lower case. */
  sender?: string | undefined;
  close(): void;
}

export const pastLimit = (what: string): JobError =>
  new JobError('limit_exceeded', `It ${what}. Ask the sender to send the PDFs in smaller parts.`);

export const tooManyMembers = () => pastLimit(`holds more than ${CONTAINER_LIMITS.members.toLocaleString('en')} files`);
