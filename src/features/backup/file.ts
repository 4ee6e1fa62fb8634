import { codeOf } from '../../core/errors.ts';
import { readHeader } from './archive.ts';

/** Where a backup is written, until it is whole. */
export const tempFileOf = (path: string, id: string): string => `${path}.${id}.tmp`;

/** A file that has taken its place is somebody else's. */
export function holdsBackup(path: string, id: string): Promise<boolean> {
  return readHeader(path).then(
    (header) => header.id === id,
    (error) =>
      ['ENOENT', 'ENOTDIR', 'unknown error'].includes(codeOf(error.cause ?? error)) ? false : Promise.reject(error),
  );
}
