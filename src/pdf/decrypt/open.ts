import type { Repair } from '../damage.ts';
import { PdfReader } from '../file/reader.ts';
import type { Source } from '../file/source.ts';
import { StandardDecryption, type Subtlety } from './decryption.ts';
import { type Encryption, readEncryption } from './dictionary.ts';
import { findFileKey, type Unlocked } from './file-key.ts';

export interface Protection extends Omit<Unlocked, 'key'> {
  /** Such as `AES-256` or `RC4-40`. */
  cipher: string;
  revision: number;
  /** Grows as objects are read. */
  subtleties: ReadonlySet<Subtlety>;
}

export interface OpenPdf {
  /** Gives plaintext, whether or not the file is encrypted. */
  reader: PdfReader;
  protection: Protection | undefined;
}

export function openPdf(source: Source, passwords: readonly string[]): OpenPdf {
  const reader = new PdfReader(source);
  const encryption = readEncryption(reader.trailer, reader.resolve);
  if (!encryption) {
    reader.unlock(undefined);
    return { reader, protection: undefined };
  }
  const { key, ...match } = findFileKey(encryption, passwords);
  // The identifier is never encrypted, even where it is an indirect object.
  if (reader.trailer.has('ID')) reader.trailer.set('ID', reader.resolve(reader.trailer.get('ID')));
  const decryption = new StandardDecryption(reader, encryption, key);
  reader.unlock(decryption);
  const { revision } = encryption;
  return {
    reader,
    protection: { ...match, cipher: cipherOf(encryption, key), revision, subtleties: decryption.subtleties },
  };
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
