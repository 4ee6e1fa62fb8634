import { createCipheriv, createDecipheriv, randomFillSync } from 'node:crypto';

const NONCE = 12;
const TAG = 16;
const entropy = { bytes: Buffer.alloc(4096), used: 4096 };

/** Random bytes, fetched in bulk because each call to the generator costs as much as an encryption. */
export function random(length: number): Buffer {
  if (entropy.used + length > entropy.bytes.length) {
    randomFillSync(entropy.bytes);
    entropy.used = 0;
  }
  const taken = entropy.bytes.subarray(entropy.used, entropy.used + length);
  const copy = Buffer.from(taken);
  taken.fill(0);
  entropy.used += length;
  return copy;
}

/** AES-256-GCM, as base64 of nonce, ciphertext and tag. It opens only under the same `context`. */
export function encrypt(key: Buffer, plain: Buffer | string, context: string): string {
  const nonce = random(NONCE);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

export function decrypt(key: Buffer, box: string, context: string): Buffer {
  const bytes = Buffer.from(box, 'base64');
  const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE), { authTagLength: TAG });
  decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE, -TAG)), decipher.final()]);
}
