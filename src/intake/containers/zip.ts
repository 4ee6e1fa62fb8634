import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { crc32, createInflateRaw } from 'node:zlib';
import { type FileEntry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-native.js';
import { discard } from '../../core/bytes.ts';
import { JobError } from '../../core/errors.ts';
import { DamagedZip, dataStart, LOCAL_HEADER, type ZipMember } from '../../core/zip-member.ts';
import type { Bytes, Chunks } from './bytes.ts';
import { CONTAINER_LIMITS, type Container, type Entry, type Passwords, tooManyMembers } from './container.ts';

const [STORED, DEFLATED] = [0, 8];
const CHUNK = 2 ** 20;
/** The directory is the only thing that is read at once, and this is ample for the most members. */
const LARGEST_READ = 16 * 2 ** 20;
const OPTIONS = { useWebWorkers: false, checkCrc32: true };

const asDamage = (error: unknown) => (error instanceof JobError ? error : new DamagedZip(error));

class BytesReader extends Reader<Bytes> {
  readonly #bytes: Bytes;

  constructor(bytes: Bytes) {
    super(bytes);
    this.#bytes = bytes;
    this.size = bytes.size;
  }

  override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
    if (length > LARGEST_READ) throw tooManyMembers();
    const { buffer, byteOffset, byteLength } = await this.#bytes.read(start, length);
    return new Uint8Array(buffer, byteOffset, byteLength);
  }
}

export async function openZipContainer(bytes: Bytes): Promise<Container> {
  const files: FileEntry[] = [];
  let count = 0;
  try {
    // We make the names safe ourselves, so that one odd name does not cost a sender the whole zip.
    const reader = new ZipReader(new BytesReader(bytes), { filenameValidation: 'tolerant' });
    for await (const entry of reader.getEntriesGenerator()) {
      if (++count > CONTAINER_LIMITS.members) throw tooManyMembers();
      if (!entry.directory) files.push(entry);
    }
  } catch (error) {
    throw asDamage(error);
  }
  const unlock = unlocker();
  const entries = files.map((file): Entry => {
    const isPlain = !file.encrypted && [STORED, DEFLATED].includes(file.compressionMethod);
    const { offset, compressedSize, compressionMethod, crc32 = 0 } = file;
    const zipped = isPlain ? { offset, compressedSize, isDeflated: compressionMethod === DEFLATED, crc32 } : undefined;
    return {
      zipped,
      name: file.filename,
      size: file.uncompressedSize,
      oddity: file.symlink ? 'It is a symbolic link, which is not followed.' : undefined,
      read(passwords, consume) {
        if (file.encrypted) return unlock(file, passwords, consume);
        return consume(zipped ? checked(file, inflated(bytes, zipped)) : bounded(file, unpacked(file)));
      },
    };
  });
  return { entries, close: () => bytes.close() };
}

/** Node's zlib is several times as fast as the library's streams, so the usual member goes through that. */
async function* inflated(bytes: Bytes, zipped: ZipMember): AsyncGenerator<Buffer> {
  const { offset, compressedSize, isDeflated } = zipped;
  const start = dataStart(zipped, await bytes.read(offset, LOCAL_HEADER));
  if (start + compressedSize > bytes.size) throw new DamagedZip();
  async function* data() {
    for (let at = 0; at < compressedSize; at += CHUNK)
      yield bytes.read(start + at, Math.min(CHUNK, compressedSize - at));
  }
  if (!isDeflated) return yield* data();
  const inflate = createInflateRaw({ chunkSize: Math.min(CHUNK, 2 * compressedSize + 1024) });
  async function feed(): Promise<void> {
    for await (const chunk of data()) {
      await promisify<Buffer, void>(inflate.write.bind(inflate))(chunk);
      discard(chunk.fill(0));
    }
    inflate.end();
  }
  feed().catch((error) => inflate.destroy(error));
  yield* inflate;
}

async function* checked(file: FileEntry, chunks: Chunks) {
  let crc = 0;
  for await (const chunk of bounded(file, chunks)) {
    crc = crc32(chunk, crc);
    yield chunk;
  }
  if (crc !== file.crc32) throw new DamagedZip();
}

async function* bounded({ uncompressedSize }: FileEntry, chunks: Chunks) {
  let left = uncompressedSize;
  try {
    for await (const chunk of chunks) {
      left -= chunk.length;
      if (left < 0) break;
      yield chunk;
      chunk.fill(0);
    }
  } catch (error) {
    throw asDamage(error);
  }
  if (left !== 0) throw new DamagedZip();
}

async function* unpacked(file: FileEntry, rawPassword?: Uint8Array): AsyncGenerator<Uint8Array> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const reader = readable.getReader();
  const done = file.getData(writable, { ...OPTIONS, ...(rawPassword && { rawPassword }) });
  done.catch(() => reader.cancel().catch(() => {}));
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    await done;
  } finally {
    await reader.cancel().catch(() => {});
  }
}

/** ZipCrypto's own check lets one wrong password in 256 through, so only the member's checksum tells. */
function unlocker() {
  let lastMatch = '';
  const digestOf = (password: Buffer) => hash('sha256', password);
  const isLast = (password: Buffer) => Number(digestOf(password) === lastMatch);

  return <T>(file: FileEntry, passwords: Passwords, consume: (chunks: Chunks) => Promise<T>) =>
    passwords(async (candidates) => {
      for (const password of candidates.flatMap(spellingsOf).sort((a, b) => isLast(b) - isLast(a))) {
        try {
          const result = await consume(bounded(file, unpacked(file, password)));
          lastMatch = digestOf(password);
          return result;
        } catch (error) {
          if (!(error instanceof DamagedZip)) throw error;
        }
      }
      throw new JobError(
        'wrong_password',
        'No password given opens the zip, or it is damaged. Check it with the sender.',
      );
    });
}

/** A zip does not say how its password is encoded. Programs for Windows often take one byte a letter. */
function spellingsOf(password: string): Buffer[] {
  const composed = password.normalize();
  const isLatin = /^[\0-\xff]+$/.test(composed) && !/^\p{ASCII}+$/u.test(composed);
  const forms = [...new Set([password, composed])].map((form) => Buffer.from(form));
  return isLatin ? [...forms, Buffer.from(composed, 'latin1')] : forms;
}
