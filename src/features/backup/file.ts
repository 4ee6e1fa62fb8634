import { dirname, sep } from 'node:path';
import { findMountPoint } from '../../adapters/system/mounts.ts';
import { codeOf } from '../../core/errors.ts';
import { readHeader } from './archive.ts';

/** Where a backup is written, until it is whole. */
export const tempFileOf = (path: string, id: string): string => `${path}.${id}.tmp`;

/** A file that has taken its place is somebody else's. */
export function holdsBackup(path: string, id: string): Promise<boolean> {
  return readHeader(path).then(
    (header) => header.id === id,
    (error) => (['ENOENT', 'ENOTDIR', 'unknown error'].includes(codeOf(error)) ? false : Promise.reject(error)),
  );
}

/** How deep the mount point of a file's volume lies. It is less while that volume is not mounted, and names no folder. */
export const mountDepthOf = (path: string): number =>
  findMountPoint(dirname(path))?.split(sep).filter(Boolean).length ?? 0;
