import { createDecipheriv } from 'node:crypto';
import { createRequire } from 'node:module';
import type Forge from 'node-forge';
import type { Element } from '../../pki/ber.ts';
import { rc4Whole } from './rc4.ts';

/** Its message is the algorithm's identifier. */
export class UnsupportedEnvelope extends Error {}

/** What encrypts the content of a recipient's envelope (ISO 32000-2 §7.6.5.3). */
export interface ContentCipher {
  /** Absent where the sender chooses. */
  keyLength?: number;
  isPadded: boolean;
  /** Throws if the padding is wrong. */
  decrypt(key: Buffer, encrypted: Buffer): Buffer;
}

const RC2 = '1.2.840.113549.3.2';
const RC4 = '1.2.840.113549.3.4';
const CBC: Record<string, [name: string, keyLength: number]> = {
  '2.16.840.1.101.3.4.1.2': ['aes-128-cbc', 16],
  '2.16.840.1.101.3.4.1.22': ['aes-192-cbc', 24],
  '2.16.840.1.101.3.4.1.42': ['aes-256-cbc', 32],
  '1.2.840.113549.3.7': ['des-ede3-cbc', 24],
  // OpenSSL 3 leaves DES out. It is Triple DES with one key three times.
  '1.3.14.3.2.7': ['des-ede3-cbc', 8],
};
/** RFC 2268 §6: how the parameters name an effective key length below 256 bits. */
const RC2_BITS: Record<number, number> = { 160: 40, 52: 56, 120: 64, 58: 128 };

export function contentCipherOf(algorithm: Element): ContentCipher {
  const { oid } = algorithm.at(0);
  if (oid === RC4) return { isPadded: false, decrypt: rc4Whole };
  if (oid === RC2) return { isPadded: true, decrypt: (key, encrypted) => decryptRc2(algorithm.at(1), key, encrypted) };
  const [name, keyLength] = CBC[oid] ?? [];
  if (!name || !keyLength) throw new UnsupportedEnvelope(oid);
  function decrypt(key: Buffer, encrypted: Buffer): Buffer {
    const whole = keyLength === 8 ? Buffer.concat([key, key, key]) : key;
    const decipher = createDecipheriv(String(name), whole, algorithm.at(1).octets);
    return Buffer.concat([decipher.update(encrypted), decipher.final()]);
  }
  return { keyLength, isPadded: true, decrypt };
}

/** Node has no RC2, and few files need it, so forge is loaded only here. */
function decryptRc2(parameters: Element, key: Buffer, encrypted: Buffer): Buffer {
  const forge: typeof Forge = createRequire(import.meta.url)('node-forge');
  const version = parameters.at(0).integer;
  const decipher = forge.rc2.createDecryptionCipher(
    key.toString('latin1'),
    RC2_BITS[version] ?? Math.min(version, 1024),
  );
  decipher.start(parameters.at(1).octets.toString('latin1'));
  decipher.update(forge.util.createBuffer(encrypted.toString('latin1')));
  // Without `finish` the padding stays. Forge would check only its last byte.
  const padded = Buffer.from(decipher.output.getBytes(), 'latin1');
  const padding = padded.at(-1) ?? 0;
  if (padding < 1 || padding > 8 || padded.subarray(-padding).some((byte) => byte !== padding))
    throw new RangeError('The padding is wrong.');
  return padded.subarray(0, -padding);
}
