import { JobError } from '../../errors.ts';
import { unlessDamaged } from '../damage.ts';
import { encodingsOf } from '../decrypt/passwords.ts';
import { type Document, Stream } from '../document/document.ts';
import type { Encryptor } from '../document/save.ts';
import { claimsOf, withoutClaims } from '../metadata/xmp.ts';
import { declareExtension } from '../pades/extension.ts';
import { surveyForm } from '../pades/survey.ts';
import { dict } from '../syntax/objects.ts';
import { encryptChunks, encryptStrings } from './encryption.ts';
import { createHandler } from './handler.ts';

/** Readies a document to be saved under AES-256, revision 6. Whoever has the password may do everything with it. */
export function protect(document: Document, password: string): Encryptor {
  const [encoded] = encodingsOf(password, 6);
  if (!encoded?.length) {
    throw new JobError('validation_failed', 'The password to protect the PDF with is empty. Set its secret.');
  }
  if (surveyForm(document).isSigned) {
    throw new JobError(
      'validation_failed',
      'The PDF is signed, and encrypting it would break that signature. Supply an unsigned copy.',
    );
  }
  declareExtension(document);
  withdrawArchivalClaim(document);

  const { fileKey, dictionary } = createHandler(encoded);
  return {
    dictionary,
    strings: (value) => encryptStrings(fileKey, value),
    data: (data) => encryptChunks(fileKey, data),
  };
}

/** ISO 19005 §6.1.3 forbids encryption, so the result is no longer PDF/A. */
function withdrawArchivalClaim(document: Document): void {
  const metadata = document.stream(document.catalog.get('Metadata'));
  const xmp = metadata && unlessDamaged(() => document.decoded(metadata));
  if (!xmp || !claimsOf(xmp).pdfa) return;
  const entries = dict({ Type: 'Metadata', Subtype: 'XML' });
  document.catalog.set('Metadata', document.add(new Stream(entries, withoutClaims(xmp, ['pdfa']))));
}
