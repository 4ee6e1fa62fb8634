export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** Where the vault's encrypted objects are kept. */
export interface Blobs {
  /** Resolves once the object is durable. After a failure, part of it may exist. */
  put(id: string, chunks: Chunks): Promise<void>;
  /** The bytes from `start` up to `end`. */
  get(id: string, start: number, end: number): AsyncIterable<Buffer>;
  /** Safe to repeat. */
  remove(id: string): Promise<void>;
  readonly files: BlobFiles;
}

/** Objects as files on this machine, still encrypted, for the threads that read PDFs at random. */
export interface BlobFiles {
  pathOf(id: string): string;
  /** Makes the file that was written at `pathOf(id)` a durable object. */
  keep(id: string): Promise<void>;
  /** Makes sure that the object is at `pathOf(id)`. */
  fetch(id: string): Promise<void>;
  /** Removes the file, if it is only a copy. */
  release(id: string): Promise<void>;
}
