import { createHash } from 'node:crypto';
import { codeOf } from '../../core/errors.ts';
import type { Blobs, Chunks } from './blobs.ts';
import type { VaultFile } from './file.ts';
import {
  Cutter,
  damaged,
  FRAME_BYTES,
  objectKey,
  openFrame,
  STORED_FRAME_BYTES,
  sealFrame,
  storedSize,
} from './frames.ts';
import type { MarkedBlobs } from './marked.ts';

export interface Stored {
  objectId: string;
  size: number;
}

/** Streams documents into and out of `blobs`, encrypted and authenticated under a key of their job. */
export class Vault {
  readonly blobs: Blobs & Partial<MarkedBlobs>;

  constructor(blobs: Blobs) {
    this.blobs = blobs;
  }

  async put(classKey: Buffer, objectId: string, chunks: Chunks): Promise<Stored & { sha256: string }> {
    const key = objectKey(classKey, objectId);
    const digest = createHash('sha256');
    let size = 0;
    async function* frames() {
      for await (const plain of inPieces(chunks, FRAME_BYTES)) {
        digest.update(plain);
        yield sealFrame(key, size / FRAME_BYTES, plain, Buffer.allocUnsafeSlow(STORED_FRAME_BYTES));
        size += plain.length;
      }
    }
    await this.blobs.put(objectId, frames());
    return { objectId, sha256: digest.digest('hex'), size };
  }

  /** Gives no byte that it has not authenticated. */
  async *read(classKey: Buffer, { objectId, size }: Stored, start = 0, end = size): AsyncGenerator<Buffer> {
    if (start >= end) return;
    const key = objectKey(classKey, objectId);
    let index = Math.floor(start / FRAME_BYTES);
    const storedEnd = Math.min(Math.ceil(end / FRAME_BYTES) * STORED_FRAME_BYTES, storedSize(size));
    try {
      const stored = this.blobs.get(objectId, index * STORED_FRAME_BYTES, storedEnd);
      for await (const frame of inPieces(stored, STORED_FRAME_BYTES)) {
        const at = index * FRAME_BYTES;
        const plain = openFrame(key, index++, frame);
        const isLast = at + plain.length >= end;
        yield plain.subarray(Math.max(start - at, 0), end - at);
        if (isLast) return;
      }
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? damaged({ cause: error }) : error;
    }
    throw damaged();
  }

  fileOf(classKey: Buffer, objectId: string): VaultFile {
    return { path: this.blobs.files.pathOf(objectId), key: objectKey(classKey, objectId) };
  }
}

/** The `size` bytes of a whole object that is no longer, or never was, in the vault. `key` is the object's own. */
export async function* readFrames(key: Uint8Array, stored: Chunks, size: number): AsyncGenerator<Buffer> {
  let index = 0;
  for await (const frame of inPieces(stored, STORED_FRAME_BYTES)) {
    yield openFrame(key, index++, frame);
    if (index * FRAME_BYTES >= size) return;
  }
}

export async function* inPieces(chunks: Chunks, length: number): AsyncGenerator<Buffer> {
  const cutter = new Cutter(length);
  try {
    for await (const chunk of chunks) yield* cutter.cut(chunk);
    yield cutter.rest;
  } finally {
    cutter.wipe();
  }
}
