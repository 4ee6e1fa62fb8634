import { JobError } from '../../errors.ts';
import { StandardDecryption } from '../decrypt/decryption.ts';
import { readEncryption } from '../decrypt/dictionary.ts';
import { findFileKey } from '../decrypt/file-key.ts';
import { Document } from '../document/document.ts';
import { PdfReader } from '../file/reader.ts';
import type { Source } from '../file/source.ts';

/** A file as it stands, and the document whose changes will be appended to it. */
export interface Revision {
  reader: PdfReader;
  document: Document;
  /** If the file is encrypted. */
  fileKey: Buffer | undefined;
}

export function openRevision(pdf: Source, password: string | undefined): Revision {
  const reader = new PdfReader(pdf);
  const fileKey = unlock(reader, password);
  return { reader, document: new Document(reader), fileKey };
}

function unlock(reader: PdfReader, password: string | undefined): Buffer | undefined {
  const encryption = readEncryption(reader.trailer, reader.resolve);
  if (!encryption) {
    reader.unlock(undefined);
    return undefined;
  }
  if (encryption.strings !== 'AES-256' || encryption.streams !== 'AES-256') {
    throw new JobError(
      'unsupported_encryption',
      'An encrypted PDF can be signed only if all of it is under AES-256. Decrypt it first.',
    );
  }
  const { key } = findFileKey(encryption, password === undefined ? [] : [password]);
  // The identifier is never encrypted, even where it is an indirect object.
  reader.trailer.set('ID', reader.resolve(reader.trailer.get('ID')));
  reader.unlock(new StandardDecryption(reader, encryption, key));
  return key;
}
