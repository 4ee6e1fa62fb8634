import { constants, createHash, createVerify, type KeyObject, verify } from 'node:crypto';
import type { Element } from '../ber.ts';
import { Flaw, orFlaw } from './flaw.ts';

/** Bytes that can be read more than once, in chunks. */
export type Content = () => Iterable<Buffer>;

export interface Scheme {
  /** As `KeyObject.asymmetricKeyType` names it. */
  keyType: string;
  /** Null where the scheme does its own hashing. */
  hash: string | null;
  /** Only for RSA-PSS. */
  saltLength?: number;
}

const HASHES: Record<string, string> = {
  '1.2.840.113549.2.5': 'md5',
  '1.3.14.3.2.26': 'sha1',
  '2.16.840.1.101.3.4.2.4': 'sha224',
  '2.16.840.1.101.3.4.2.1': 'sha256',
  '2.16.840.1.101.3.4.2.2': 'sha384',
  '2.16.840.1.101.3.4.2.3': 'sha512',
  '2.16.840.1.101.3.4.2.8': 'sha3-256',
  '2.16.840.1.101.3.4.2.9': 'sha3-384',
  '2.16.840.1.101.3.4.2.10': 'sha3-512',
};

const RSA_PSS = '1.2.840.113549.1.1.10';
const SCHEMES: Record<string, [keyType: string, hash?: string | null]> = {
  '1.2.840.113549.1.1.1': ['rsa'],
  '1.2.840.113549.1.1.4': ['rsa', 'md5'],
  '1.2.840.113549.1.1.5': ['rsa', 'sha1'],
  '1.2.840.113549.1.1.14': ['rsa', 'sha224'],
  '1.2.840.113549.1.1.11': ['rsa', 'sha256'],
  '1.2.840.113549.1.1.12': ['rsa', 'sha384'],
  '1.2.840.113549.1.1.13': ['rsa', 'sha512'],
  '2.16.840.1.101.3.4.3.14': ['rsa', 'sha3-256'],
  '2.16.840.1.101.3.4.3.15': ['rsa', 'sha3-384'],
  '2.16.840.1.101.3.4.3.16': ['rsa', 'sha3-512'],
  '1.2.840.10045.2.1': ['ec'],
  '1.2.840.10045.4.1': ['ec', 'sha1'],
  '1.2.840.10045.4.3.1': ['ec', 'sha224'],
  '1.2.840.10045.4.3.2': ['ec', 'sha256'],
  '1.2.840.10045.4.3.3': ['ec', 'sha384'],
  '1.2.840.10045.4.3.4': ['ec', 'sha512'],
  '2.16.840.1.101.3.4.3.10': ['ec', 'sha3-256'],
  '2.16.840.1.101.3.4.3.11': ['ec', 'sha3-384'],
  '2.16.840.1.101.3.4.3.12': ['ec', 'sha3-512'],
  '1.3.101.112': ['ed25519', null],
};

const WEAK_HASHES: Record<string, string> = { md5: 'MD5', sha1: 'SHA-1' };
const FEWEST_RSA_BITS = 2048;

function unsupported(oid: string): never {
  throw new Flaw(`The algorithm ${oid.slice(0, 64)} is not supported.`);
}

/** Reads the AlgorithmIdentifier of a hash. Some producers put a signature's there. */
export function hashOf(identifier: Element): string {
  const { oid } = identifier.at(0);
  return HASHES[oid] ?? SCHEMES[oid]?.[1] ?? unsupported(oid);
}

/** Reads the AlgorithmIdentifier of a signature. In CMS it may name only the kind of key, and `digest` applies. */
export function schemeOf(identifier: Element, digest?: string): Scheme {
  const { oid } = identifier.at(0);
  if (oid === RSA_PSS) return pssScheme(identifier.at(1));
  const [keyType, hash = digest] = SCHEMES[oid] ?? unsupported(oid);
  return hash === undefined ? unsupported(oid) : { keyType, hash };
}

/** RFC 4055 §3.1. */
function pssScheme(parameters: Element): Scheme {
  const hash = parameters.tagged(0)?.at(0);
  return { keyType: 'rsa', hash: hash ? hashOf(hash) : 'sha1', saltLength: parameters.tagged(2)?.at(0).integer ?? 20 };
}

export function digestOf(hash: string, chunks: Iterable<Buffer>): Buffer {
  const digest = createHash(hash);
  for (const chunk of chunks) digest.update(chunk);
  return digest.digest();
}

export function verifies({ keyType, hash, saltLength }: Scheme, key: KeyObject, content: Content, value: Buffer) {
  if (key.asymmetricKeyType?.replace('-pss', '') !== keyType) return false;
  const options = saltLength === undefined ? key : { key, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength };
  const check = () => {
    if (hash === null)
      return verify(null, Buffer.concat(Array.from(content(), (chunk) => Buffer.from(chunk))), key, value);
    const verifier = createVerify(hash);
    for (const chunk of content()) verifier.update(chunk);
    return verifier.verify(options, value);
  };
  return orFlaw(check) === true;
}

/** For the shape that certificates, revocation lists and OCSP responses share: data, algorithm, signature. */
export function isSignedBy(signed: Element, key: KeyObject): boolean {
  return orFlaw(() => verifies(schemeOf(signed.at(1)), key, () => [signed.at(0).bytes], signed.at(2).bits)) === true;
}

/** Names the first of these that a forger could break. */
export function weaknessOf(hashes: (string | null)[], key?: KeyObject): string | undefined {
  const bits = key?.asymmetricKeyDetails?.modulusLength ?? FEWEST_RSA_BITS;
  const hash = hashes.map((name) => WEAK_HASHES[name ?? '']).find(Boolean);
  return hash ?? (bits < FEWEST_RSA_BITS ? `a ${bits}-bit RSA key` : undefined);
}
