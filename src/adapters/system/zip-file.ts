import { type FileHandle, open } from 'node:fs/promises';
import { configure, type Entry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-native.js';

// Reads zips that are too large for memory.

configure({ useWebWorkers: false });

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
