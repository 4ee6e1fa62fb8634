export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** The object that `check` writes and removes. */
export const PROBE = 'chancery-probe';

/** Where the vault's encrypted objects are kept. */
export interface Blobs {
  /** The folder, or the bucket and prefix. */
  readonly location: string;
  readonly isRemote: boolean;
  /** Resolves once the object is durable. After a failure, part of it may exist. */
  put(id: string, chunks: Chunks): Promise<void>;
  /** The bytes from `start` up to `end`. */
  get(id: string, start: number, end: number): AsyncIterable<Buffer>;
  has(id: string): Promise<boolean>;
  /**
   * Removes every version of it, and every unfinished upload, and resolves once they are seen to be gone. Safe to repeat.
   * `readable` may leave what only a listing would find, since some stores read the whole bucket for each.
   */
  remove(id: string, only?: 'readable'): Promise<void>;
  /** The ids of all objects, in no order. */
  list(): Promise<string[]>;
  /** Throws an outage that names the cause if the place cannot take a write. */
  check(): Promise<void>;
  /** Gives what tells the place from others. It needs no write once the place exists. */
  identify(): Promise<string>;
  readonly files: BlobFiles;
}

/** Objects as files on this machine, still encrypted, for the threads that read PDFs at random. */
export interface BlobFiles {
  pathOf(id: string): string;
  /** Makes the file that was written at `pathOf(id)` a durable object. */
  keep(id: string, signal?: AbortSignal): Promise<void>;
  /** While `use` runs, each object is at its `pathOf`. */
  using<T>(ids: string[], signal: AbortSignal, use: () => Promise<T>): Promise<T>;
  /** Removes a file that was written, if it is only a copy and is not in use. */
  release(id: string): Promise<void>;
  /** Removes the copies that stopped processes left. */
  sweep(): Promise<void>;
}
