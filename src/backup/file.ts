import { dirname, sep } from 'node:path';
import { codeOf } from '../lifecycle/errors.ts';
import { canonicalPath, statIfThere } from '../system/files.ts';
import { headerOf } from './archive.ts';

/** Where a backup is written, until it is whole. */
export const draftOf = (path: string, id: string): string => `${path}.${id}.tmp`;

/** A file that has taken its place is somebody else's. */
export function holdsBackup(path: string, id: string): Promise<boolean> {
  return headerOf(path).then(
    (header) => header.id === id,
    (error) => (['ENOENT', 'ENOTDIR', 'unknown error'].includes(codeOf(error)) ? false : Promise.reject(error)),
  );
}

/** The mount point of the volume that `folder` is on, or would be on if it were made. */
function mountPointOf(folder: string): string {
  const [here, above] = [statIfThere(folder), statIfThere(dirname(folder))];
  return dirname(folder) === folder || (here && here.dev !== above?.dev) ? folder : mountPointOf(dirname(folder));
}

/** How deep the mount point of a file's volume lies. It is less while that volume is not mounted, and names no folder. */
export const mountDepthOf = (path: string): number =>
  mountPointOf(canonicalPath(dirname(path)))
    .split(sep)
    .filter(Boolean).length;
