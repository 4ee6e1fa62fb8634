import { dirname, sep } from 'node:path';
import { canonicalPath, statIfThere } from './files.ts';

/** Whether a folder is on another device than its parent. */
export function isMountPoint(folder: string): boolean {
  const own = statIfThere(folder);
  return own !== undefined && own.dev !== statIfThere(dirname(folder))?.dev;
}

/** Where the volume of a folder is mounted, which need not exist yet. Nothing for the root's volume. */
export function findMountPoint(folder: string): string | undefined {
  for (let each = canonicalPath(folder); each !== dirname(each); each = dirname(each))
    if (isMountPoint(each)) return each;
  return undefined;
}

/** How deep the mount point of a file's volume lies. It is less while that volume is not mounted, and names no folder. */
export const mountDepthOf = (path: string): number =>
  findMountPoint(dirname(path))?.split(sep).filter(Boolean).length ?? 0;
