import { type FileHandle, open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { configure, type Entry, Reader, ZipReader, ZipWriter } from '@zip.js/zip.js/lib/zip-core-native.js';

// Zips that are too large for memory.

configure({ useWebWorkers: false });

export interface Member {
  name: string;
  /** Known beforehand, so that Zip64 is used only where it is needed. */
  size: number;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Asks for each member only once the one before it has been read. If one fails, so does the stream, with no end to its zip. */
export function streamZip(members: AsyncIterable<Member>, lastModDate: Date): Readable {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const zip = Readable.fromWeb(readable);
  async function write(): Promise<void> {
    // Members are deflated, since a reader that streams cannot find the end of a stored one.
    const writer = new ZipWriter(writable, { lastModDate, unixMode: 0o600 });
    for await (const { name, size, chunks } of members) {
      const source = Readable.from(chunks, { objectMode: false });
      const readable = Readable.toWeb(source, { strategy: { highWaterMark: 1 } }) as ReadableStream;
      const member = { readable, size };
      await writer
        .add(name, member)
        .catch((error) => Promise.reject(source.errored?.name === 'AbortError' ? error : (source.errored ?? error)))
        .finally(() => source.destroy());
    }
    await writer.close();
  }
  write().catch((error) => zip.destroy(error));
  return zip;
}

class FileReader extends Reader<FileHandle> {
  readonly #file: FileHandle;

  constructor(file: FileHandle, size: number) {
    super(file);
    this.#file = file;
    this.size = size;
  }

  override async readUint8Array(index: number, length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(Math.max(Math.min(length, this.size - index), 0));
    return bytes.subarray(0, (await this.#file.read(bytes, 0, bytes.length, index)).bytesRead);
  }
}

/** Lends `use` the entries of a zip. It refuses one that two programs could read differently, as when a name is repeated. */
export async function withZipFile<T>(path: string, use: (entries: AsyncIterable<Entry>) => Promise<T>): Promise<T> {
  const file = await open(path);
  try {
    const reader = new ZipReader(new FileReader(file, (await file.stat()).size), { strictness: 'strict' });
    return await use(reader.getEntriesGenerator());
  } finally {
    await file.close();
  }
}

export type { Entry };
