import { createDecipheriv, createHmac, getCipherInfo, pbkdf2Sync } from 'node:crypto';
import forge from 'node-forge';
import { type Element, TAG } from '../../../core/pki/ber.ts';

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
export function macMatches(macData: Element, content: Buffer, password: Password): boolean {
  const [algorithm, mac] = [macData.at(0).at(0), macData.at(0).at(1).octets];
  const matches = (hash: string, key: Buffer) => createHmac(hash, key).update(content).digest().equals(mac);
  if (algorithm.at(0).oid === PBMAC1) {
    const parameters = algorithm.at(1);
    return matches(lookUp(HMACS, parameters.at(1)), pbkdf2Key(parameters.at(0), password));
  }
  const hash = lookUp(DIGESTS, algorithm);
  const derivation = { salt: macData.at(1).octets, iterations: macData.children[2]?.integer ?? 1, hash };
  return matches(hash, legacyKey(password, derivation, 'mac', mac.length));
}

export function decrypt(algorithm: Element, encrypted: Buffer, password: Password): Buffer {
  if (algorithm.at(0).oid === PBES2) return decryptPbes2(algorithm.at(1), encrypted, password);
  const { cipher, keyLength } = lookUp(LEGACY_SCHEMES, algorithm);
  const parameters = algorithm.at(1);
  const derivation = { salt: parameters.at(0).octets, iterations: parameters.at(1).integer, hash: 'sha1' } as const;
  const key = legacyKey(password, derivation, 'key', keyLength);
  const iv = legacyKey(password, derivation, 'iv', LEGACY_BLOCK);
  return cipher === 'rc2' ? decipherRc2(key, iv, encrypted) : decipher(cipher, key, iv, encrypted);
}

/** RFC 8018 §6.2. */
function decryptPbes2(parameters: Element, encrypted: Buffer, password: Password): Buffer {
  const [derivation, scheme] = [parameters.at(0), parameters.at(1)];
  const cipher = lookUp(CIPHERS, scheme);
  const key = pbkdf2Key(derivation, password, getCipherInfo(cipher)?.keyLength);
  return decipher(cipher, key, scheme.at(1).octets, encrypted);
}

/** RFC 8018 §A.2. */
function pbkdf2Key(derivation: Element, password: Password, length?: number): Buffer {
  if (derivation.at(0).oid !== PBKDF2) throw new UnsupportedAlgorithm(derivation.at(0).oid);
  const parameters = derivation.at(1);
  const [salt, iterations] = [parameters.at(0).octets, parameters.at(1).integer];
  const hmac = parameters.children.slice(2).find(({ tag }) => tag === TAG.sequence);
  const hash = hmac ? lookUp(HMACS, hmac) : 'sha1';
  return pbkdf2Sync(password ?? '', salt, iterations, length ?? parameters.at(2).integer, hash);
}

/** RFC 7292 §B.2. */
function legacyKey(
  password: Password,
  { salt, iterations, hash }: { salt: Buffer; iterations: number; hash: (typeof DIGESTS)[keyof typeof DIGESTS] },
  purpose: keyof typeof PURPOSES,
  length: number,
): Buffer {
  const digest = forge.md[hash].create();
  return fromForge(forge.pkcs12.generateKey(password, toForge(salt), PURPOSES[purpose], iterations, length, digest));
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

function lookUp<Entry>(table: Record<string, Entry>, algorithm: Element): Entry {
  const { oid } = algorithm.at(0);
  const entry = table[oid];
  if (entry === undefined) throw new UnsupportedAlgorithm(oid);
  return entry;
}

const toForge = (bytes: Buffer) => forge.util.createBuffer(bytes.toString('latin1'));
const fromForge = (bytes: forge.util.ByteStringBuffer) => Buffer.from(bytes.getBytes(), 'latin1');
