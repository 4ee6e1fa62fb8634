import { writeDecrypted } from '../../src/core/pdf/decrypt/decrypt.ts';
import { openPdf } from '../../src/core/pdf/decrypt/open.ts';
import { bufferSource } from '../../src/core/pdf/file/source.ts';
import { checkPages } from '../../src/core/pdf/file/structure.ts';

/** The built-in decryptor, on this thread. */
export function decrypt(input, passwords = ['secret'], format = '1') {
  const pdf = openPdf(bufferSource(input), passwords);
  const pages = checkPages(pdf.reader);
  const chunks = [];
  writeDecrypted(pdf, format, (chunk) => chunks.push(Buffer.from(chunk)));
  return { bytes: Buffer.concat(chunks), pages, repairs: [...pdf.reader.repairs], cipher: pdf.protection?.cipher };
}

/** The error class that `work` fails with, or null. */
export function classOf(work) {
  try {
    work();
    return null;
  } catch (error) {
    return error.errorClass ?? error;
  }
}
