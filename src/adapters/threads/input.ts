import { createHash, hash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { crc32, inflateRawSync } from 'node:zlib';
import { asBuffer, discard, wipe } from '../../core/bytes.ts';
import { classify, codeOf, JobError, orUndefined } from '../../core/errors.ts';
import {
  bufferSource,
  chunksOf,
  type ReadInto,
  type Source,
  slice,
  windowedSource,
} from '../../core/pdf/file/source.ts';
import { DamagedZip, dataStart, LOCAL_HEADER, type ZipMember } from '../../core/zip-member.ts';
import { readingVaultFile, type VaultFile } from '../vault/file.ts';

export interface Fingerprint {
  sha256: string;
  size: number;
}

/** A file as it was when its job was accepted. */
export interface Input extends Fingerprint {
  path: string;
  /** From `fingerprint`. While the file still bears it, it need not be hashed again. */
  stamp?: string | undefined;
  /** If the file is an object of the vault, which authenticates it. */
  key?: Uint8Array | undefined;
  /** If it is a small member of the zip at `path`, which must still bear `stamp`. */
  zipped?: ZipMember | undefined;
  /** If it is in no file at all. The thread zeroes its copy. */
  bytes?: Uint8Array | undefined;
}

/** Files up to this size are read whole, once. */
export const WHOLE_FILE_BYTES = 4 * 2 ** 20;

/** Reused, since most tasks read one file. */
let spare: Buffer | undefined = Buffer.allocUnsafeSlow(WHOLE_FILE_BYTES);

/** A file's times can stay the same across writes this close together; FAT's are the coarsest. */
const TIMESTAMP_GRAIN = 3000;

export const stampOf = ({ dev, ino, size, mtimeMs, ctimeMs }: Stats) => [dev, ino, size, mtimeMs, ctimeMs].join();

export function fingerprint({ path, maxSize }: { path: string; maxSize: number }): Omit<Input, 'path'> {
  return withFile(path, (fd, stats) => {
    const { size } = stats;
    if (size > maxSize) {
      const reason = `The file has ${size} bytes, and the limit is ${maxSize}. Split it, or raise maxFileSize.`;
      throw new JobError('limit_exceeded', reason);
    }
    const atRest = Date.now() - Math.max(stats.ctimeMs, stats.mtimeMs) > TIMESTAMP_GRAIN;
    return { sha256: withSource(size, openReader(fd), digestOf), size, stamp: atRest ? stampOf(stats) : undefined };
  });
}

export function fingerprintZipped({ zipped, ...input }: Omit<Input, 'sha256'> & { zipped: ZipMember }): Fingerprint {
  return withZipped(input, zipped, (member) => {
    if (crc32(member) !== zipped.crc32) throw new DamagedZip();
    return { sha256: hash('sha256', member), size: member.length };
  });
}

/** A thread inflates the usual member itself, since handing it over would cost the main thread more than sealing it does. */
function withZipped<T>({ path, stamp, size }: Omit<Input, 'sha256'>, zipped: ZipMember, use: (member: Buffer) => T): T {
  const member = withFile(path, (fd) => {
    const [header, data] = [Buffer.alloc(LOCAL_HEADER), Buffer.allocUnsafeSlow(zipped.compressedSize)];
    readSync(fd, header, 0, LOCAL_HEADER, zipped.offset);
    const length = readSync(fd, data, 0, data.length, dataStart(zipped, header));
    if (stampOf(fstatSync(fd)) !== stamp) throw changed();
    if (length < data.length) throw new DamagedZip();
    if (!zipped.isDeflated) return data;
    const inflated = orUndefined(() => inflateRawSync(data, { chunkSize: size + 64, maxOutputLength: size + 1 }));
    wipe(data);
    return inflated;
  });
  try {
    if (member?.length !== size) throw new DamagedZip();
    return use(member);
  } finally {
    if (member) discard(member.fill(0));
  }
}

/** Lends `use` the input's bytes, and throws if they are not, from start to end, the bytes that were accepted. */
export function withInput<T>(input: Input, use: (source: Source) => T): T {
  const { path, key, size, bytes } = input;
  if (bytes) {
    try {
      return use(bufferSource(asBuffer(bytes)));
    } finally {
      bytes.fill(0);
    }
  }
  if (input.zipped) return withZipped(input, input.zipped, (member) => use(bufferSource(member)));
  if (key) return withVaulted({ path, key }, 0, size, use);
  return withFile(path, (fd, before) => {
    if (before.size !== size) throw changed();
    const assertUntouched = () => {
      if (stampOf(fstatSync(fd)) !== stampOf(before)) throw changed();
    };
    try {
      return withSource(size, openReader(fd), (source) => {
        if (input.stamp !== stampOf(before) && digestOf(source) !== input.sha256) throw changed();
        return use(source);
      });
    } finally {
      assertUntouched();
    }
  });
}

/** A copy of all its bytes. `what` names it if it has more than `most`. */
export function readInput(input: Input, most: number, what: string): Buffer {
  if (input.size > most) {
    throw new JobError('limit_exceeded', `The ${what} is larger than ${most / 2 ** 20} MiB. Save it smaller.`);
  }
  return withInput(input, (source) => Buffer.from(slice(source, 0, source.size)));
}

export function withInputs<T>([first, ...rest]: Input[], use: (sources: Source[]) => T, opened: Source[] = []): T {
  return first ? withInput(first, (source) => withInputs(rest, use, [...opened, source])) : use(opened);
}

/** Lends `use` the `size` bytes at `start` of a vault object. */
export function withVaulted<T>(file: VaultFile, start: number, size: number, use: (source: Source) => T): T {
  return readingVaultFile(file, (readInto) =>
    withSource(size, (target, at) => readInto(target, start + at), use, { isPlain: true }),
  );
}

export function changed(): JobError {
  return new JobError('input_changed', 'The file changed after it was accepted. Submit it again once it is complete.');
}

function openReader(fd: number): ReadInto {
  return (target, offset) => readSync(fd, target, 0, target.length, offset);
}

function withSource<T>(size: number, readInto: ReadInto, use: (source: Source) => T, { isPlain = false } = {}): T {
  if (size > WHOLE_FILE_BYTES) return use(windowedSource(size, readInto));
  const shared = spare;
  const bytes = shared?.subarray(0, size) ?? Buffer.allocUnsafeSlow(size);
  spare = undefined;
  try {
    return use(bufferSource(bytes.subarray(0, readInto(bytes, 0))));
  } finally {
    if (isPlain) bytes.fill(0);
    spare = shared;
  }
}

export function digestOf(source: Source): string {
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
    if (code === 'ENOENT') throw new JobError('unreadable', whyAbsent(path), { cause: error });
    throw new JobError('unreadable', `The file cannot be read (${code}). Check its permissions.`, { cause: error });
  }
}

function whyAbsent(path: string): string {
  if (path.includes('\ufffd')) return 'Its name is not UTF-8, as happens in archives from Windows. Rename it.';
  return /[*?]/.test(path) ? 'No file matches this pattern. Check it.' : 'The file does not exist. Check its name.';
}
