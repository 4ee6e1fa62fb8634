import { JobError } from '../../errors.ts';
import { readEncryption } from '../decrypt/dictionary.ts';
import { findFileKey } from '../decrypt/file-key.ts';
import { unlock } from '../decrypt/open.ts';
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
  const fileKey = unlockWith(reader, password);
  return { reader, document: new Document(reader), fileKey };
}

function unlockWith(reader: PdfReader, password: string | undefined): Buffer | undefined {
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
  unlock(reader, encryption, key);
  return key;
}
