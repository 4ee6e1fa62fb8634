import { MessageChannel } from 'node:worker_threads';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees a cipher's output now, by transferring it to a closed port. Left to the collector, gigabytes of such
 * buffers force full collections, and each new one starts cold in the processor's cache. A small one may
 * share its memory, and is left alone.
 */
export function discard({ buffer, length }: Uint8Array): void {
  if (length > Buffer.poolSize && buffer instanceof ArrayBuffer) nowhere.postMessage(null, [buffer]);
}

/** Zeroes plaintext and, if it has its memory to itself, frees that. */
export function wipe(bytes: Uint8Array): void {
  if (bytes.length === 0) return;
  bytes.fill(0);
  if (bytes.length === bytes.buffer.byteLength) discard(bytes);
}

/** A Buffer that has crossed between threads arrives as a plain array. This views it as a Buffer again. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
