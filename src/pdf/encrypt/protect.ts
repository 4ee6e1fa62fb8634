import { JobError } from '../../lifecycle/errors.ts';
import { unlessDamaged } from '../damage.ts';
import { openPdf } from '../decrypt/open.ts';
import { encodingsOf } from '../decrypt/passwords.ts';
import { Document, Stream } from '../document/document.ts';
import { save } from '../document/save.ts';
import { bufferSource } from '../file/source.ts';
import { checkPages } from '../file/structure.ts';
import { claimsOf, withoutClaims } from '../metadata/xmp.ts';
import { declareExtension } from '../pades/extension.ts';
import { surveyForm } from '../pades/survey.ts';
import { dict } from '../syntax/objects.ts';
import { encryptData, encryptStrings } from './encryption.ts';
import { createHandler } from './handler.ts';

/** Encrypts a PDF with AES-256, revision 6. Whoever has the password may do everything with it. */
export function protect(pdf: Buffer, password: string): Buffer {
  const [encoded] = encodingsOf(password, 6);
  if (!encoded?.length) {
    throw new JobError('validation_failed', 'The password to protect the PDF with is empty. Set its secret.');
  }
  const { reader } = openPdf(bufferSource(pdf), []);
  if (reader.repairs.has('cross_reference_rebuilt')) checkPages(reader);
  const document = new Document(reader);
  if (surveyForm(document).isSigned) {
    throw new JobError(
      'validation_failed',
      'The PDF is signed, and encrypting it would break that signature. Supply an unsigned copy.',
    );
  }
  declareExtension(document);
  withdrawArchivalClaim(document);

  const { fileKey, dictionary } = createHandler(encoded);
  return save(document, {
    dictionary,
    strings: (value) => encryptStrings(fileKey, value),
    data: (data) => encryptData(fileKey, data),
  });
}

/** ISO 19005 §6.1.3 forbids encryption, so the result is no longer PDF/A. */
function withdrawArchivalClaim(document: Document): void {
  const metadata = document.stream(document.catalog.get('Metadata'));
  const xmp = metadata && unlessDamaged(() => document.decoded(metadata));
  if (!xmp || !claimsOf(xmp).pdfa) return;
  const entries = dict({ Type: 'Metadata', Subtype: 'XML' });
  document.catalog.set('Metadata', document.add(new Stream(entries, withoutClaims(xmp, ['pdfa']))));
}
