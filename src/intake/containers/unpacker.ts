import { createHash } from 'node:crypto';
import { changed, type Fingerprint, type Input, WHOLE_FILE_BYTES } from '../../adapters/threads/input.ts';
import type { Pool } from '../../adapters/threads/pool.ts';
import type { ZipMember } from '../../core/zip-member.ts';
import { Semaphore } from '../../engine/semaphore.ts';
import { typeOf } from '../files/types.ts';
import { type Bytes, bytesInMemory, type Chunks, spool } from './bytes.ts';
import type { Container, Entry, Passwords } from './container.ts';

/** A container that was given, or any member of one. It holds none of its bytes. */
export type Packed = { name: string } & (
  | { open(): Bytes; file?: { path: string; stamp: string } | undefined }
  | { parent: Packed; index: number; size: number; zipped: ZipMember | undefined }
);
export type Member = Extract<Packed, { parent: Packed }>;

interface Opened {
  container: Promise<Container>;
  users: number;
}

/** A run takes a container's members one after another, so these few are seldom opened twice. */
const IDLE_CONTAINERS = 4;
const READS_AT_ONCE = 4;

/** Reads members whenever they are needed: small ones into memory, and large ones into an encrypted spool. */
export class Unpacker {
  readonly #pool: Pool;
  readonly #spoolFolder: string;
  readonly #signal: AbortSignal;
  readonly #opened = new Map<Packed, Opened>();
  readonly #reads = new Semaphore(READS_AT_ONCE);

  constructor(pool: Pool, spoolFolder: string, signal: AbortSignal) {
    this.#pool = pool;
    this.#spoolFolder = spoolFolder;
    this.#signal = signal;
  }

  async withContainer<T>(packed: Packed, passwords: Passwords, use: (container: Container) => Promise<T>): Promise<T> {
    const opened = this.#opened.get(packed) ?? { container: this.#open(packed, passwords), users: 0 };
    this.#opened.delete(packed);
    this.#opened.set(packed, opened);
    opened.users++;
    try {
      const container = await opened.container.catch((error) => {
        if (this.#opened.get(packed) === opened) this.#opened.delete(packed);
        throw error;
      });
      return await use(container);
    } finally {
      opened.users--;
      this.#closeIdle(IDLE_CONTAINERS);
    }
  }

  /** `consume` may be called more than once, and must copy what it keeps. */
  async read<T>(
    member: Member,
    passwords: Passwords,
    consume: (chunks: Chunks) => Promise<T>,
    signal = this.#signal,
  ): Promise<T> {
    const release = await this.#reads.acquire(1, signal);
    async function* unlessStopped(chunks: Chunks) {
      for await (const chunk of chunks) {
        signal.throwIfAborted();
        yield chunk;
      }
    }
    try {
      return await this.#withEntry(member, passwords, (entry) =>
        entry.read(passwords, (chunks) => consume(unlessStopped(chunks))),
      );
    } finally {
      release();
    }
  }

  fingerprint(member: Member, passwords: Passwords): Promise<Fingerprint> {
    const inPlace = inPlaceInput(member);
    if (inPlace) return this.#pool.run('fingerprintZipped', inPlace, { bytes: inPlace.size, signal: this.#signal });
    return this.read(member, passwords, async (chunks) => {
      const digest = createHash('sha256');
      let size = 0;
      for await (const chunk of chunks) {
        digest.update(chunk);
        size += chunk.length;
      }
      return { sha256: digest.digest('hex'), size };
    });
  }

  /**
   * Lends `use` a member that has been fingerprinted. It is not hashed again: its outermost container is read only while
   * that is unchanged.
   */
  async withInput<T>(
    member: Member,
    { passwords, signal, ...input }: Fingerprint & { path: string; passwords: Passwords; signal: AbortSignal },
    use: (input: Input) => Promise<T>,
  ): Promise<T> {
    const inPlace = inPlaceInput(member);
    if (inPlace) return use({ ...input, ...inPlace });
    if (input.size <= WHOLE_FILE_BYTES) {
      const bytes = await this.read(member, passwords, (chunks) => collect(chunks, input.size), signal);
      return use({ ...input, bytes }).finally(() => bytes.fill(0));
    }
    const { path, key, close } = await this.read(
      member,
      passwords,
      (chunks) => spool(this.#spoolFolder, chunks),
      signal,
    );
    return use({ ...input, path, key }).finally(close);
  }

  close(): void {
    this.#closeIdle(0);
  }

  #withEntry<T>({ parent, index }: Member, passwords: Passwords, use: (entry: Entry) => Promise<T>): Promise<T> {
    return this.withContainer(parent, passwords, ({ entries }) => use(entries[index] as Entry));
  }

  async #open(packed: Packed, passwords: Passwords): Promise<Container> {
    const bytes =
      'open' in packed
        ? packed.open()
        : await this.#withEntry(packed, passwords, (entry) => this.#hold(entry, passwords));
    try {
      if (typeOf(packed.name) === 'zip') return await (await import('./zip.ts')).openZipContainer(bytes);
      return await (await import('./mail.ts')).openMailContainer(bytes, this.#pool, this.#signal);
    } catch (error) {
      bytes.close();
      throw error;
    }
  }

  #hold({ size, read }: Entry, passwords: Passwords): Promise<Bytes> {
    return read<Bytes>(passwords, async (chunks) => {
      if (size > WHOLE_FILE_BYTES) return spool(this.#spoolFolder, chunks);
      const bytes = await collect(chunks, size);
      return { ...bytesInMemory(bytes), close: () => bytes.fill(0) };
    });
  }

  #closeIdle(most: number): void {
    const idle = [...this.#opened].filter(([, { users }]) => users === 0);
    for (const [packed, { container }] of idle.slice(0, Math.max(0, idle.length - most))) {
      this.#opened.delete(packed);
      container.then(({ close }) => close()).catch(() => {});
    }
  }
}

/** A small, unencrypted member of a zip that is a file, as a thread can read it by itself. */
function inPlaceInput({ parent, size, zipped }: Member) {
  const file = 'open' in parent && parent.file;
  const isSmall = zipped && Math.max(size, zipped.compressedSize) <= WHOLE_FILE_BYTES;
  return file && isSmall ? { ...file, size, zipped } : undefined;
}

async function collect(chunks: Chunks, size: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(size);
  let length = 0;
  try {
    for await (const chunk of chunks) {
      if (length + chunk.length > size) throw changed();
      bytes.set(chunk, length);
      length += chunk.length;
    }
    if (length < size) throw changed();
    return bytes;
  } catch (error) {
    bytes.fill(0);
    throw error;
  }
}
