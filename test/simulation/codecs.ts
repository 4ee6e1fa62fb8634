// Stand-ins for compression and for the records' cipher, which would take a tenth of a schedule's time.
import { hash } from 'node:crypto';
import { world } from './world.ts';

/** Keys follow from the seed too, since their digests decide the order of some rows. */
export const random = (length) => world.bytes(length);

export const deflateRawSync = (bytes) => Buffer.from(bytes);
export const deflateRaw = (bytes, _options, done) => done(null, Buffer.from(bytes));
export const inflateRawSync = deflateRawSync;

const [NONCE, TAG] = [4, 8];
const tagOf = (key: Buffer, context: string) => hash('md5', key.latin1Slice() + context).slice(0, TAG);
let boxes = 0;

/** As with the real one, each box differs, and opens only with the same key and context. */
export function encrypt(key, plain, context) {
  const nonce = String(boxes++ % 10 ** NONCE).padStart(NONCE, '0');
  return tagOf(key, context) + nonce + Buffer.from(plain).toString('base64');
}

export function decrypt(key, box, context) {
  if (!box.startsWith(tagOf(key, context))) throw new Error('Unsupported state or unable to authenticate data');
  return Buffer.from(box.slice(TAG + NONCE), 'base64');
}
