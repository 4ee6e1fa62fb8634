import { invalid } from '../../errors.ts';
import { setXmp } from '../compose/identity.ts';
import { encodingsOf } from '../decrypt/passwords.ts';
import type { Document } from '../document/document.ts';
import type { Encryptor } from '../document/save.ts';
import { claimsOf, withoutClaims } from '../metadata/xmp.ts';
import { declareExtension } from '../pades/extension.ts';
import { surveyForm } from '../pades/survey.ts';
import { encryptChunks, encryptStrings } from './encryption.ts';
import { createHandler } from './handler.ts';

/** Readies a document to be saved under AES-256, revision 6. Whoever has the password may do everything with it. */
export function protect(document: Document, password: string): Encryptor {
  const [encoded] = encodingsOf(password, 6);
  if (!encoded?.length) {
    throw invalid('The password to protect the PDF with is empty. Set its secret.');
  }
  if (surveyForm(document).isSigned) {
    throw invalid('The PDF is signed, and encrypting it would break that signature. Supply an unsigned copy.');
  }
  declareExtension(document);
  // ISO 19005 §6.1.3 forbids encryption, so the result is no longer PDF/A.
  const xmp = document.content(document.catalog.get('Metadata'));
  if (xmp && claimsOf(xmp).pdfa) setXmp(document, withoutClaims(xmp, ['pdfa']));

  const { fileKey, dictionary } = createHandler(encoded);
  return {
    dictionary,
    strings: (value) => encryptStrings(fileKey, value),
    data: (data) => encryptChunks(fileKey, data),
  };
}
