import { createCipheriv, randomBytes } from 'node:crypto';
import { discard } from '../../bytes.ts';
import type { StreamData } from '../file/reader.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';

/** ISO 32000-2 §7.6.3.3, algorithm 1.A: AES-256 takes the file key as it is, for every object. */
export function encryptData(fileKey: Buffer, data: Buffer): Buffer {
  const vector = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', fileKey, vector);
  return Buffer.concat([vector, cipher.update(data), cipher.final()]);
}

export function encryptChunks(fileKey: Buffer, { length, chunks }: StreamData): StreamData {
  function* encrypted() {
    const vector = randomBytes(16);
    const cipher = createCipheriv('aes-256-cbc', fileKey, vector);
    yield vector;
    for (const chunk of chunks) {
      const blocks = cipher.update(chunk);
      yield blocks;
      discard(blocks);
    }
    yield cipher.final();
  }
  return { length: 32 + length - (length % 16), chunks: encrypted() };
}

/** A copy of `value` whose strings are encrypted, but for a signature's /Contents (§7.6.2). */
export function encryptStrings<Value extends PdfValue>(fileKey: Buffer, value: Value): Value;
export function encryptStrings(fileKey: Buffer, value: PdfValue): PdfValue {
  if (Buffer.isBuffer(value)) return encryptData(fileKey, value);
  if (Array.isArray(value)) return value.map((entry) => encryptStrings(fileKey, entry));
  if (!(value instanceof Map)) return value;
  const copy: Dict = new Map();
  for (const [key, entry] of value) {
    copy.set(key, key === 'Contents' && value.has('ByteRange') ? entry : encryptStrings(fileKey, entry));
  }
  return copy;
}
