import { MessageChannel } from 'node:worker_threads';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees a cipher's output now, by transferring it to a closed port. Left to the collector, gigabytes of such
 * buffers force full collections, and each new one starts cold in the processor's cache. A small one may
 * share its memory, and is left alone.
 */
export function discard({ buffer, length }: Buffer): void {
  if (length > Buffer.poolSize && buffer instanceof ArrayBuffer) nowhere.postMessage(null, [buffer]);
}
