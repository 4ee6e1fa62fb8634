import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { bytesOf, decode, itemsOf, octetsOf, oidOf, type Value } from '../der.ts';
import { decrypt, macMatches, type Password, UnsupportedAlgorithm } from './encryption.ts';

const DATA = '1.2.840.113549.1.7.1';
const ENCRYPTED_DATA = '1.2.840.113549.1.7.6';
const KEY_BAG = '1.2.840.113549.1.12.10.1.1';
const SHROUDED_KEY_BAG = '1.2.840.113549.1.12.10.1.2';
const CERTIFICATE_BAG = '1.2.840.113549.1.12.10.1.3';
const NESTED_BAGS = '1.2.840.113549.1.12.10.1.6';
const X509_CERTIFICATE = '1.2.840.113549.1.9.22.1';

export type Item = KeyObject | X509Certificate;

/** The keys and certificates in a PFX (RFC 7292 §4), or undefined if the password is wrong. Throws if it is no PFX. */
export function openArchive(file: Buffer, password: string): Item[] | undefined {
  const [_version, authenticatedSafe, macData] = itemsOf(decode(file));
  const content = octetsOf(typed(authenticatedSafe).value);
  const safes = itemsOf(decode(content));
  for (const candidate of password === '' ? ['', null] : [password]) {
    if (macData && !macMatches(macData, content, candidate)) continue;
    try {
      return safes.flatMap((safe) => itemsInBags(decode(openSafe(safe, candidate)), candidate));
    } catch (error) {
      // Without a MAC, a wrong password shows only in what it decrypts.
      if (macData || error instanceof UnsupportedAlgorithm) throw error;
    }
  }
  return undefined;
}

function openSafe(safe: Value, password: Password): Buffer {
  const { type, value } = typed(safe);
  if (type === DATA) return octetsOf(value);
  if (type !== ENCRYPTED_DATA) throw new UnsupportedAlgorithm(type);
  const [_version, encryptedContentInfo] = itemsOf(value);
  const [_type, algorithm, encrypted] = itemsOf(encryptedContentInfo);
  return decrypt(algorithm, octetsOf(encrypted), password);
}

function itemsInBags(bags: Value, password: Password): Item[] {
  return itemsOf(bags).flatMap((bag): Item[] => {
    const { type, value } = typed(bag);
    if (type === KEY_BAG) return [privateKey(bytesOf(value))];
    if (type === SHROUDED_KEY_BAG) {
      const [algorithm, encrypted] = itemsOf(value);
      return [privateKey(decrypt(algorithm, octetsOf(encrypted), password))];
    }
    if (type === CERTIFICATE_BAG && typed(value).type === X509_CERTIFICATE) {
      return [new X509Certificate(octetsOf(typed(value).value))];
    }
    return type === NESTED_BAGS ? itemsInBags(value, password) : [];
  });
}

/** A ContentInfo, SafeBag or CertBag: an identifier, then a value under an explicit tag. */
function typed(sequence: Value): { type: string; value: Value } {
  const [id, tagged] = itemsOf(sequence);
  return { type: oidOf(id), value: itemsOf(tagged)[0] };
}

function privateKey(pkcs8: Buffer): KeyObject {
  const key = createPrivateKey({ key: pkcs8, format: 'der', type: 'pkcs8' });
  pkcs8.fill(0);
  return key;
}
