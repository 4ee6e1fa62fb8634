// Stand-ins for compression and for the records' cipher, which cost much and decide nothing of a schedule.
import { hash } from 'node:crypto';

export { random } from '../../src/core/encryption.ts';

export const deflateRawSync = (bytes) => Buffer.from(bytes);
export const deflateRaw = (bytes, _options, done) => done(null, Buffer.from(bytes));
export const inflateRawSync = deflateRawSync;

const TAG = 8;
const tagOf = (key: Buffer, context: string) => hash('md5', key.latin1Slice() + context).slice(0, TAG);

/** Like the real one, it opens only with the same key and context. */
export const encrypt = (key, plain, context) => tagOf(key, context) + Buffer.from(plain).toString('base64');

export function decrypt(key, box, context) {
  if (!box.startsWith(tagOf(key, context))) throw new Error('Unsupported state or unable to authenticate data');
  return Buffer.from(box.slice(TAG), 'base64');
}
