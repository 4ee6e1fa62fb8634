import {
  configure,
  type FileEntry,
  Uint8ArrayReader,
  Uint8ArrayWriter,
  ZipReader,
  ZipWriter,
} from '@zip.js/zip.js/lib/zip-core-native.js';
import { asBuffer } from './bytes.ts';
import { JobError } from './errors.ts';

configure({ useWebWorkers: false });

export interface ZipLimits {
  /** Names the file in an error, as in "The workbook". */
  what: string;
  members: number;
  /** Of all the members that are read. */
  inflatedBytes: number;
}

export interface Zip {
  /** Of its files, in order. */
  names: string[];
  has(name: string): boolean;
  read(name: string): Promise<Buffer>;
  /** Gives `take` each chunk as it is inflated. */
  stream(name: string, take: (chunk: Uint8Array) => void): Promise<void>;
}

export const isZip = (bytes: Buffer): boolean => bytes.toString('latin1', 0, 4) === 'PK\x03\x04';

/** The container of Office's old formats, and of its new ones when they have a password. */
export const isCompoundFile = (bytes: Buffer): boolean => bytes.toString('hex', 0, 8) === 'd0cf11e0a1b11ae1';

/** A member counts against the limit by its stated size, before it is inflated, and may not outgrow that. */
export async function openZip(bytes: Uint8Array, { what, members, inflatedBytes }: ZipLimits): Promise<Zip> {
  const damaged = (cause?: unknown) => new JobError('unreadable', `${what} is damaged. Save it again.`, { cause });
  const tooLarge = (limit: string) => new JobError('limit_exceeded', `${what} has more than ${limit}. Divide it.`);
  const entries = new Map<string, FileEntry>();
  let count = 0;
  try {
    for await (const entry of new ZipReader(new Uint8ArrayReader(bytes)).getEntriesGenerator()) {
      if (++count > members) break;
      if (!entry.directory) entries.set(entry.filename, entry);
    }
  } catch (error) {
    throw damaged(error);
  }
  if (count > members) throw tooLarge(`${members.toLocaleString('en')} members`);

  const counted = new Set<FileEntry>();
  let inflated = 0;
  async function stream(name: string, take: (chunk: Uint8Array) => void): Promise<void> {
    const entry = entries.get(name);
    if (!entry) throw damaged();
    if (!counted.has(entry)) inflated += entry.uncompressedSize;
    counted.add(entry);
    if (inflated > inflatedBytes) throw tooLarge(`${inflatedBytes / 2 ** 20} MiB once it is inflated`);
    let left = entry.uncompressedSize;
    let thrown: { error: unknown } | undefined;
    function write(chunk: Uint8Array): void {
      left -= chunk.length;
      try {
        if (left < 0) throw damaged();
        take(chunk);
      } catch (error) {
        thrown = { error };
        throw error;
      }
    }
    await entry.getData(new WritableStream({ write }), { checkCrc32: true }).catch((error) => {
      throw thrown ? thrown.error : damaged(error);
    });
  }
  async function read(name: string): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    await stream(name, (chunk) => chunks.push(chunk));
    return Buffer.concat(chunks);
  }
  return { names: [...entries.keys()], has: (name) => entries.has(name), read, stream };
}

/** With `level` 0 nothing is compressed. */
export async function writeZip(members: Iterable<[name: string, content: Uint8Array | string]>, level = 6) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { level, dataDescriptor: false, extendedTimestamp: false });
  for (const [name, content] of members) {
    await writer.add(
      name,
      new Uint8ArrayReader(typeof content === 'string' ? new TextEncoder().encode(content) : content),
    );
  }
  return asBuffer(await writer.close());
}
