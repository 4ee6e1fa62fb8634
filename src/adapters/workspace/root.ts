import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, UsageError } from '../../core/errors.ts';
import { canonicalPath, statIfThere } from '../system/files.ts';
import { isAbandonedScratch, makeScratch } from './scratch.ts';

/** The dedicated folder that holds the job directories. */
export type WorkRoot = ReturnType<typeof openWorkRoot>;

const SHARED = ['/tmp', '/var/tmp', '/dev/shm'];
const STICKY_OR_WRITABLE_BY_OTHERS = 0o1022;

/** `mark` tells this installation's directories from those of another that has the same root. */
export function openWorkRoot(given: string, mark: string, lease: number) {
  const path = canonicalPath(given);
  const ours = new RegExp(`^job-${mark}-[0-9a-f]{32}$`);
  const names = () => (statIfThere(path) ? readdirSync(path) : []);
  refuseShared(path);
  return {
    path,
    /** Makes the root if it is missing. */
    prepare() {
      try {
        mkdirSync(path, { recursive: true, mode: 0o700 });
      } catch (error) {
        throw new UsageError(`workRoot: cannot make ${path} (${codeOf(error)}).`, { cause: error });
      }
      refuseShared(path);
    },
    /** An unpredictable path for a job directory. */
    newDirectory: () => join(path, `job-${mark}-${randomBytes(16).toString('hex')}`),
    /** The job directories that this installation made. */
    directories: () =>
      names()
        .filter((name) => ours.test(name))
        .map((name) => join(path, name)),
    newScratch: () => makeScratch(path, mark, lease),
    /** The scratch directories of processes that have stopped. */
    abandoned: () =>
      names()
        .map((name) => join(path, name))
        .filter((entry) => isAbandonedScratch(entry, mark, lease)),
    /** The capacity is the used and available bytes together, as `df` counts them. */
    volume() {
      const { bsize, blocks, bfree, bavail } = statfsSync(path);
      return { capacity: (blocks - bfree + bavail) * bsize, available: bavail * bsize };
    },
  };
}

function refuseShared(path: string): void {
  const stats = statIfThere(path);
  if (stats && !stats.isDirectory()) throw new UsageError(`workRoot: ${path} is not a folder.`);
  const isTemp = [tmpdir(), ...SHARED].map(canonicalPath).includes(path);
  if (isTemp || (stats && (stats.mode & STICKY_OR_WRITABLE_BY_OTHERS || stats.uid !== process.geteuid?.()))) {
    throw new UsageError(
      `workRoot: ${path} is shared with other programs or users. Name a dedicated folder that you own, with mode 0700.`,
    );
  }
}
