import { openPdf } from '../../src/core/pdf/decrypt/open.ts';
import { Document } from '../../src/core/pdf/document/document.ts';
import { bufferSource } from '../../src/core/pdf/file/source.ts';

export const load = (bytes, passwords = []) => new Document(openPdf(bufferSource(bytes), passwords).reader);
