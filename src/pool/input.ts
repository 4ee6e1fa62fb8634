import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { classify, codeOf, JobError } from '../lifecycle/errors.ts';
import { bufferSource, chunksOf, fileSource, type Source } from '../pdf/file/source.ts';

export interface Fingerprint {
  sha256: string;
  size: number;
}

/** A file as it was when its job was accepted. */
export interface Input extends Fingerprint {
  path: string;
  /** From `fingerprint`. While the file still bears it, it need not be hashed again. */
  stamp?: string | undefined;
}

/** Files up to this size are read whole, once. */
export const WHOLE_FILE_BYTES = 4 * 2 ** 20;

let wholeFile: Buffer | undefined;

/** A file's times can stay the same across writes this close together; FAT's are the coarsest. */
const TIMESTAMP_GRAIN = 3000;

const stampOf = ({ dev, ino, size, mtimeMs, ctimeMs }: Stats) => [dev, ino, size, mtimeMs, ctimeMs].join();

export function fingerprint({ path, maxSize }: { path: string; maxSize: number }): Omit<Input, 'path'> {
  return withFile(path, (fd, stats) => {
    const { size } = stats;
    if (size > maxSize) {
      const reason = `The file has ${size} bytes, and the limit is ${maxSize}. Split it, or raise maxFileSize.`;
      throw new JobError('limit_exceeded', reason);
    }
    const atRest = Date.now() - Math.max(stats.ctimeMs, stats.mtimeMs) > TIMESTAMP_GRAIN;
    return { sha256: digestOf(sourceOf(fd, size)), size, stamp: atRest ? stampOf(stats) : undefined };
  });
}

/** Lends `use` the input's bytes, and throws if they are not, from start to end, the bytes that were accepted. */
export function withInput<T>(input: Input, use: (source: Source) => T): T {
  return withFile(input.path, (fd, before) => {
    if (before.size !== input.size) throw changed();
    const source = sourceOf(fd, input.size);
    if (input.stamp !== stampOf(before) && digestOf(source) !== input.sha256) throw changed();
    const assertUntouched = () => {
      if (stampOf(fstatSync(fd)) !== stampOf(before)) throw changed();
    };
    try {
      return use(source);
    } finally {
      assertUntouched();
    }
  });
}

export function changed(): JobError {
  return new JobError(
    'input_changed',
    'The file changed after it was accepted. Run the command again once it is complete.',
  );
}

function sourceOf(fd: number, size: number): Source {
  if (size > WHOLE_FILE_BYTES) return fileSource(fd, size);
  wholeFile ??= Buffer.allocUnsafeSlow(WHOLE_FILE_BYTES);
  return bufferSource(wholeFile.subarray(0, readSync(fd, wholeFile, 0, size, 0)));
}

function digestOf(source: Source): string {
  const hash = createHash('sha256');
  for (const chunk of chunksOf(source, { start: 0, end: source.size })) hash.update(chunk);
  return hash.digest('hex');
}

function withFile<T>(path: string, use: (fd: number, stats: Stats) => T): T {
  const fd = open(path);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new JobError('unreadable', 'It is not a regular file. Name a PDF, a folder or a CSV.');
    return use(fd, stats);
  } finally {
    closeSync(fd);
  }
}

function open(path: string): number {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (classify(error).errorClass === 'unavailable') throw error;
    const code = codeOf(error);
    if (code === 'ENOENT') throw new JobError('unreadable', whyAbsent(path));
    throw new JobError('unreadable', `The file cannot be read (${code}). Check its permissions.`);
  }
}

function whyAbsent(path: string): string {
  if (path.includes('\ufffd')) return 'Its name is not UTF-8, as happens in archives from Windows. Rename it.';
  return /[*?]/.test(path) ? 'No file matches this pattern. Check it.' : 'The file does not exist. Check its name.';
}
