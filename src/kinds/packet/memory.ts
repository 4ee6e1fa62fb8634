import { WHOLE_FILE_BYTES } from '../../adapters/threads/input.ts';
import type { Extent } from '../../core/letters/markdown/limits.ts';

const MiB = 2 ** 20;
/** An object as it is read, as it is copied into a part, and in the maps that number both. */
const BYTES_AN_OBJECT = 7168;
/** A thread's frames and windows, and a signature's updates. */
const FIXED = 2 * MiB;
/** What is set aside for the objects and images of documents that have not been opened yet. */
const GUESS = 12 * MiB;

/** What opening a document showed that it needs. Its streams pass through in chunks, whatever their size. */
export function memoryOfPdf(objects: number, inflatedBytes: number): number {
  return objects * BYTES_AN_OBJECT + inflatedBytes;
}

/** What Typst needs to lay a letter out, and what the objects of its PDF need after that. */
export function memoryOfLayout({ characters, elements }: Extent): number {
  return MiB + characters * 200 + elements * 14_000;
}

/** A small input is read whole, and so is an output of that size when it is read back. */
export function memoryOfPacket(sizes: number[], documents: number): number {
  const held = sizes.reduce((sum, size) => sum + Math.min(size, WHOLE_FILE_BYTES), 0);
  return FIXED + held + Math.min(held, WHOLE_FILE_BYTES) + documents;
}

export const firstReservation = (sizes: number[]): number => memoryOfPacket(sizes, GUESS);
