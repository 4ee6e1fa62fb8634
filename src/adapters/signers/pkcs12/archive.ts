import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { Element, TAG } from '../../../core/pki/ber.ts';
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
  const pfx = sequenceIn(file);
  const content = typed(pfx.at(1)).value.octets;
  const macData = pfx.children[2];
  const safes = sequenceIn(content).children;
  for (const candidate of password === '' ? ['', null] : [password]) {
    if (macData && !macMatches(macData, content, candidate)) continue;
    try {
      return safes.flatMap((safe) => itemsInBags(sequenceIn(openSafe(safe, candidate)), candidate));
    } catch (error) {
      // Without a MAC, a wrong password shows only in what it decrypts.
      if (macData || error instanceof UnsupportedAlgorithm) throw error;
    }
  }
  return undefined;
}

function openSafe(safe: Element, password: Password): Buffer {
  const { type, value } = typed(safe);
  if (type === DATA) return value.octets;
  if (type !== ENCRYPTED_DATA) throw new UnsupportedAlgorithm(type);
  const encryptedContentInfo = value.at(1);
  return decrypt(encryptedContentInfo.at(1), encryptedContentInfo.at(2).octets, password);
}

function itemsInBags(bags: Element, password: Password): Item[] {
  return bags.children.flatMap((bag): Item[] => {
    const { type, value } = typed(bag);
    if (type === KEY_BAG) return [privateKey(Buffer.from(value.bytes))];
    if (type === SHROUDED_KEY_BAG) return [privateKey(decrypt(value.at(0), value.at(1).octets, password))];
    if (type === CERTIFICATE_BAG && typed(value).type === X509_CERTIFICATE) {
      return [new X509Certificate(typed(value).value.octets)];
    }
    return type === NESTED_BAGS ? itemsInBags(value, password) : [];
  });
}

/** A ContentInfo, SafeBag or CertBag: an identifier, then a value under an explicit tag. */
function typed(sequence: Element): { type: string; value: Element } {
  return { type: sequence.at(0).oid, value: sequence.at(1).at(0) };
}

function sequenceIn(bytes: Buffer): Element {
  const element = new Element(bytes);
  if (element.tag !== TAG.sequence) throw new TypeError('Expected a sequence.');
  return element;
}

function privateKey(pkcs8: Buffer): KeyObject {
  const key = createPrivateKey({ key: pkcs8, format: 'der', type: 'pkcs8' });
  pkcs8.fill(0);
  return key;
}
