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
}

/** Files up to this size are read whole, once. */
export const WHOLE_FILE_BYTES = 4 * 2 ** 20;

let wholeFile: Buffer | undefined;

export function fingerprint({ path, maxSize }: { path: string; maxSize: number }): Fingerprint {
  return withFile(path, (fd, { size }) => {
    if (size > maxSize) {
      const reason = `The file has ${size} bytes, and the limit is ${maxSize}. Split it, or raise maxFileSize.`;
      throw new JobError('limit_exceeded', reason);
    }
    const source = fileSource(fd, size);
    return { sha256: digestOf(source), size };
  });
}

/** Lends `use` the input's bytes, and throws if they are not, from start to end, the bytes that were accepted. */
export function withInput<T>(input: Input, use: (source: Source) => T): T {
  return withFile(input.path, (fd, before) => {
    if (before.size !== input.size) throw changed();
    const whole = input.size <= WHOLE_FILE_BYTES;
    const source = whole ? bufferSource(readWhole(fd, input.size)) : fileSource(fd, input.size);
    if (digestOf(source) !== input.sha256) throw changed();
    if (whole) return use(source);

    // A large file is read again as it is used. The change time shows any write in between.
    const assertUntouched = () => {
      if (fstatSync(fd).ctimeMs !== before.ctimeMs) throw changed();
    };
    let result: T;
    try {
      result = use(source);
    } finally {
      assertUntouched();
    }
    return result;
  });
}

export function changed(): JobError {
  return new JobError(
    'input_changed',
    'The file changed after it was accepted. Run the command again once it is complete.',
  );
}

function readWhole(fd: number, size: number): Buffer {
  wholeFile ??= Buffer.allocUnsafeSlow(WHOLE_FILE_BYTES);
  return wholeFile.subarray(0, readSync(fd, wholeFile, 0, size, 0));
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
    if (code === 'ENOENT') throw new JobError('unreadable', 'The file does not exist. Check its name.');
    throw new JobError('unreadable', `The file cannot be read (${code}). Check its permissions.`);
  }
}
