import { type Repair, unlessDamaged } from '../damage.ts';
import { ContentCheck } from '../file/content-check.ts';
import { isStream, PdfReader } from '../file/reader.ts';
import type { Source } from '../file/source.ts';
import { type Candidates, keysIn, passwordsIn } from './candidates.ts';
import { ciphersFor } from './ciphers.ts';
import { type CipherFor, FileDecryption, type Scheme, type Subtlety } from './decryption.ts';
import { type Encryption, readEncryption } from './dictionary.ts';
import { findFileKey, type Unlocked } from './file-key.ts';
import { readPublicKeyEncryption, recipientCiphers } from './public-key.ts';

/** It has no password if a recipient's key opened the file. */
export interface Protection extends Partial<Omit<Unlocked, 'key'>> {
  /** Such as `AES-256` or `RC4-40`. */
  cipher: string;
  /** Of the standard handler, or 0 for a certificate. */
  revision: number;
  /** Grows as objects are read. */
  subtleties: ReadonlySet<Subtlety>;
}

export interface OpenPdf {
  /** Gives plaintext, whether or not the file is encrypted. */
  reader: PdfReader;
  protection: Protection | undefined;
}

const FULL_KEY = 16;
const SAMPLED_STREAMS = 32;

export function openPdf(source: Source, candidates: Candidates): OpenPdf {
  const reader = new PdfReader(source);
  const forRecipients = readPublicKeyEncryption(reader.trailer, reader.resolve);
  if (forRecipients) {
    const { subtleties } = unlockBy(reader, forRecipients, recipientCiphers(forRecipients, keysIn(candidates)));
    return { reader, protection: { cipher: forRecipients.cipher, revision: 0, subtleties } };
  }
  const encryption = readEncryption(reader.trailer, reader.resolve);
  if (!encryption) {
    reader.unlock(undefined);
    return { reader, protection: undefined };
  }
  const { key, ...match } = findFileKey(encryption, passwordsIn(candidates));
  const { subtleties } = unlock(reader, encryption, keyInUse(source, encryption, key));
  const { revision } = encryption;
  return { reader, protection: { ...match, cipher: cipherOf(encryption, key), revision, subtleties } };
}

export function unlock(reader: PdfReader, encryption: Encryption, key: Buffer) {
  return unlockBy(reader, { ...encryption, hasCryptFilters: encryption.revision >= 4 }, ciphersFor(key));
}

function unlockBy<Filter>(
  reader: PdfReader,
  scheme: Scheme<Filter | 'Identity'>,
  cipher: CipherFor<Filter | 'Identity'>,
) {
  // The identifier is never encrypted, even where it is an indirect object.
  if (reader.trailer.has('ID')) reader.trailer.set('ID', reader.resolve(reader.trailer.get('ID')));
  const decryption = new FileDecryption(reader, scheme, cipher);
  reader.unlock(decryption);
  return decryption;
}

/**
 * Under revision 4, some producers pad a short RC4 key with zeros before they use it, as Acrobat expects, and others do
 * not. The password passes its check either way, so the streams decide.
 */
function keyInUse(source: Source, encryption: Encryption, key: Buffer): Buffer {
  if (encryption.revision !== 4 || key.length >= FULL_KEY) return key;
  const padded = Buffer.concat([key], FULL_KEY);
  return soundStreams(source, encryption, padded) > soundStreams(source, encryption, key) ? padded : key;
}

/** How many of the streams begin as they should under `key`. */
function soundStreams(source: Source, encryption: Encryption, key: Buffer): number {
  const reader = new PdfReader(source);
  const check = new ContentCheck(reader);
  unlock(reader, encryption, key);
  for (const [number, location] of reader.locations) {
    if (!location || !('offset' in location)) continue;
    unlessDamaged(() => {
      const object = reader.object(number);
      if (object && isStream(object)) check.peek(object);
    });
    if (check.sound + check.noisy.size >= SAMPLED_STREAMS) break;
  }
  return check.sound;
}

/** What reading a PDF showed about it. */
interface Findings {
  pages: number;
  encryption: { cipher: string; revision: number } | null;
  repairs: Repair[];
}

export function findingsOf({ reader, protection }: OpenPdf, pages: number): Findings {
  const encryption = protection ? { cipher: protection.cipher, revision: protection.revision } : null;
  return { pages, encryption, repairs: [...reader.repairs].sort() };
}

/** Without the key, RC4's length is the one that the file states. */
export function cipherOf({ streams, strings, attachments, revision, keyLengths }: Encryption, key?: Buffer): string {
  const method = [streams, strings, attachments].find((candidate) => candidate !== 'Identity');
  if (method === 'RC4') return `RC4-${(key?.length ?? keyLengths[0] ?? 0) * 8}`;
  // With no default filter, only streams that name one are encrypted.
  return method ?? (revision >= 5 ? 'AES-256' : 'Identity');
}
