import { randomUUID } from 'node:crypto';
import { closeSync, constants, fstatSync, mkdirSync, openSync, read, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { changed, type Input, stampOf } from '../../adapters/threads/input.ts';
import { frameWriter, readingVaultFile, type VaultFile } from '../../adapters/vault/file.ts';
import { random } from '../../core/encryption.ts';
import { codeOf, JobError, orUndefined } from '../../core/errors.ts';

/** A container's bytes, wherever they are. */
export interface Bytes {
  size: number;
  /** Fewer if they end sooner. */
  read(start: number, length: number): Promise<Buffer>;
  close(): void;
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const readAt = promisify(read);
const lengthWithin = (size: number, start: number, length: number) => Math.max(0, Math.min(length, size - start));

export const bytesInMemory = (bytes: Buffer): Bytes => ({
  size: bytes.length,
  read: async (start, length) => Buffer.from(bytes.subarray(start, start + length)),
  close() {},
});

/** The file as it was when it bore `stamp`, which is what its digest is of. */
export function bytesOfFile(path: string, stamp: string): Bytes {
  const fd = orUndefined(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (fd === undefined) throw changed();
  const { size } = fstatSync(fd);
  async function read(start: number, length: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(lengthWithin(size, start, length));
    const { bytesRead } = await readAt(fd as number, buffer, 0, buffer.length, start).catch((error) => {
      throw new JobError('unreadable', `The file cannot be read (${codeOf(error)}).`, { cause: error });
    });
    if (bytesRead < buffer.length || stampOf(fstatSync(fd as number)) !== stamp) throw changed();
    return buffer;
  }
  return { size, read, close: () => closeSync(fd) };
}

/**
 * Holds what is too large for memory in a file that has no name, encrypted under a key that is only in memory. So
 * nothing is left of it, however the process ends.
 */
export async function spool(folder: string, chunks: Chunks): Promise<Bytes & Pick<Input, 'path' | 'key'>> {
  const name = join(folder, `.spool-${randomUUID()}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const fd = openSync(name, 'wx+', 0o600);
  const file: VaultFile = { path: `/dev/fd/${fd}`, key: random(32) };
  let size = 0;
  try {
    unlinkSync(name);
    const writer = frameWriter(file.key, (frame) => writeFileSync(fd, frame));
    for await (const chunk of chunks) {
      size += chunk.length;
      writer.write(chunk);
    }
    writer.end();
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  async function read(start: number, length: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(lengthWithin(size, start, length));
    readingVaultFile(file, (readInto) => readInto(buffer, start));
    return buffer;
  }
  return { ...file, size, read, close: () => closeSync(fd) };
}
