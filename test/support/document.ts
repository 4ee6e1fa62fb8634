import { openPdf } from '../../src/pdf/decrypt/open.ts';
import { Document } from '../../src/pdf/document/document.ts';
import { bufferSource } from '../../src/pdf/file/source.ts';

export const load = (bytes, passwords = []) => new Document(openPdf(bufferSource(bytes), passwords).reader);
