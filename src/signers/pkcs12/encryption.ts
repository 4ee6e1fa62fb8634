import { createDecipheriv, createHmac, getCipherInfo, pbkdf2Sync } from 'node:crypto';
import { Sequence } from 'asn1js';
import forge from 'node-forge';
import { itemsOf, numberOf, octetsOf, oidOf, type Value } from '../der.ts';

/** RFC 7292 §B.1 gives an empty password a terminator. Windows leaves it out, which `null` stands for. */
export type Password = string | null;

/** Its message is the algorithm's identifier. */
export class UnsupportedAlgorithm extends Error {}

const PBES2 = '1.2.840.113549.1.5.13';
const PBKDF2 = '1.2.840.113549.1.5.12';
const PBMAC1 = '1.2.840.113549.1.5.14';
const DIGESTS = {
  '1.3.14.3.2.26': 'sha1',
  '2.16.840.1.101.3.4.2.1': 'sha256',
  '2.16.840.1.101.3.4.2.2': 'sha384',
  '2.16.840.1.101.3.4.2.3': 'sha512',
} as const;
const HMACS = {
  '1.2.840.113549.2.7': 'sha1',
  '1.2.840.113549.2.9': 'sha256',
  '1.2.840.113549.2.10': 'sha384',
  '1.2.840.113549.2.11': 'sha512',
};
const CIPHERS = {
  '2.16.840.1.101.3.4.1.2': 'aes-128-cbc',
  '2.16.840.1.101.3.4.1.22': 'aes-192-cbc',
  '2.16.840.1.101.3.4.1.42': 'aes-256-cbc',
  '1.2.840.113549.3.7': 'des-ede3-cbc',
};
/** RFC 7292, appendix C. */
const LEGACY_SCHEMES = {
  '1.2.840.113549.1.12.1.3': { cipher: 'des-ede3-cbc', keyLength: 24 },
  '1.2.840.113549.1.12.1.4': { cipher: 'des-ede-cbc', keyLength: 16 },
  '1.2.840.113549.1.12.1.5': { cipher: 'rc2', keyLength: 16 },
  '1.2.840.113549.1.12.1.6': { cipher: 'rc2', keyLength: 5 },
};
const LEGACY_BLOCK = 8;
/** RFC 7292 §B.3. */
const PURPOSES = { key: 1, iv: 2, mac: 3 };

/** Whether MacData (RFC 7292 §4, RFC 9579) vouches for `content`. */
export function macMatches(macData: Value, content: Buffer, password: Password): boolean {
  const [digestInfo, salt, iterations] = itemsOf(macData);
  const [algorithm, mac] = itemsOf(digestInfo);
  const [id, parameters] = itemsOf(algorithm);
  const matches = (hash: string, key: Buffer) => createHmac(hash, key).update(content).digest().equals(octetsOf(mac));
  if (oidOf(id) === PBMAC1) {
    const [derivation, scheme] = itemsOf(parameters);
    return matches(lookUp(HMACS, itemsOf(scheme)[0]), pbkdf2Key(derivation, password));
  }
  const hash = lookUp(DIGESTS, id);
  return matches(hash, legacyKey(password, { salt, iterations, hash }, 'mac', octetsOf(mac).length));
}

export function decrypt(algorithm: Value, encrypted: Buffer, password: Password): Buffer {
  const [id, parameters] = itemsOf(algorithm);
  if (oidOf(id) === PBES2) return decryptPbes2(parameters, encrypted, password);
  const { cipher, keyLength } = lookUp(LEGACY_SCHEMES, id);
  const [salt, iterations] = itemsOf(parameters);
  const key = legacyKey(password, { salt, iterations, hash: 'sha1' }, 'key', keyLength);
  const iv = legacyKey(password, { salt, iterations, hash: 'sha1' }, 'iv', LEGACY_BLOCK);
  return cipher === 'rc2' ? decipherRc2(key, iv, encrypted) : decipher(cipher, key, iv, encrypted);
}

/** RFC 8018 §6.2. */
function decryptPbes2(parameters: Value, encrypted: Buffer, password: Password): Buffer {
  const [derivation, scheme] = itemsOf(parameters);
  const [id, iv] = itemsOf(scheme);
  const cipher = lookUp(CIPHERS, id);
  return decipher(cipher, pbkdf2Key(derivation, password, getCipherInfo(cipher)?.keyLength), octetsOf(iv), encrypted);
}

/** RFC 8018 §A.2. */
function pbkdf2Key(derivation: Value, password: Password, length?: number): Buffer {
  const [id, parameters] = itemsOf(derivation);
  if (oidOf(id) !== PBKDF2) throw new UnsupportedAlgorithm(oidOf(id));
  const [salt, iterations, ...optional] = itemsOf(parameters);
  const hmac = optional.find((item) => item instanceof Sequence);
  const hash = hmac ? lookUp(HMACS, itemsOf(hmac)[0]) : 'sha1';
  return pbkdf2Sync(password ?? '', octetsOf(salt), numberOf(iterations), length ?? numberOf(optional[0]), hash);
}

/** RFC 7292 §B.2. */
function legacyKey(
  password: Password,
  { salt, iterations, hash }: { salt: Value; iterations: Value; hash: (typeof DIGESTS)[keyof typeof DIGESTS] },
  purpose: keyof typeof PURPOSES,
  length: number,
): Buffer {
  const count = iterations ? numberOf(iterations) : 1;
  const digest = forge.md[hash].create();
  return fromForge(
    forge.pkcs12.generateKey(password, toForge(octetsOf(salt)), PURPOSES[purpose], count, length, digest),
  );
}

function decipher(cipher: string, key: Buffer, iv: Buffer, encrypted: Buffer): Buffer {
  const stream = createDecipheriv(cipher, key, iv);
  return Buffer.concat([stream.update(encrypted), stream.final()]);
}

/** OpenSSL 3, and so Node, has no RC2 by default. */
function decipherRc2(key: Buffer, iv: Buffer, encrypted: Buffer): Buffer {
  const stream = forge.rc2.createDecryptionCipher(key.toString('latin1'), key.length * 8);
  stream.start(iv.toString('latin1'));
  stream.update(toForge(encrypted));
  stream.finish();
  return fromForge(stream.output);
}

function lookUp<Entry>(table: Record<string, Entry>, id: Value): Entry {
  const entry = table[oidOf(id)];
  if (entry === undefined) throw new UnsupportedAlgorithm(oidOf(id));
  return entry;
}

const toForge = (bytes: Buffer) => forge.util.createBuffer(bytes.toString('latin1'));
const fromForge = (bytes: forge.util.ByteStringBuffer) => Buffer.from(bytes.getBytes(), 'latin1');
