import { JobError } from '../../errors.ts';
import type { Candidates } from '../decrypt/candidates.ts';
import { readEncryption } from '../decrypt/dictionary.ts';
import { cipherOf, openPdf } from '../decrypt/open.ts';
import { readPublicKeyEncryption } from '../decrypt/public-key.ts';
import { PdfReader } from '../file/reader.ts';
import type { Source } from '../file/source.ts';
import { asDict } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';

/** /Producer is free text, and may name a licensee. Only these labels leave. The first that matches wins. */
const FAMILIES = {
  itext: /itext|openpdf/i,
  ghostscript: /ghostscript/i,
  libreoffice: /libreoffice|openoffice/i,
  microsoft: /microsoft/i,
  apple: /quartz|mac ?os|\bios\b/i,
  chromium: /skia|pdfium|chrom/i,
  tex: /(pdf|xe|lua(hb)?|mik)-?tex|dvipdf/i,
  adobe: /adobe|acrobat|distiller|livecycle|^designer \d/i,
  apache: /pdfbox|\bfop\b/i,
  foxit: /foxit/i,
  aspose: /aspose/i,
  reporting: /crystal|jasper|oracle|\bsap\b/i,
  cairo: /cairo/i,
  qt: /\bqt\b|wkhtmltopdf/i,
  qpdf: /qpdf|pikepdf/i,
  python: /reportlab|pypdf|weasyprint|pyhanko|img2pdf/i,
  php: /tcpdf|fpdf|dompdf|mpdf/i,
  javascript: /pdf-lib|pdfkit|jspdf|pdfmake/i,
  scanner: /scan|kyocera|canon|xerox|ricoh|konica|epson|abbyy/i,
};

export interface Origin {
  /** `none` if it names no producer, and `unknown` if it does not open. */
  producer: keyof typeof FAMILIES | 'other' | 'none' | 'unknown';
  /** Such as `AES-256`, or else `none` or `unknown`. */
  cipher: string;
}

/** What made a PDF and how it is encrypted, as far as can be told. */
export function originOf(source: Source, passwords: Candidates): Origin {
  const origin: Origin = { producer: 'unknown', cipher: 'unknown' };
  try {
    const locked = new PdfReader(source);
    const forRecipients = readPublicKeyEncryption(locked.trailer, locked.resolve);
    const encryption = forRecipients ? undefined : readEncryption(locked.trailer, locked.resolve);
    origin.cipher = encryption ? cipherOf(encryption) : (forRecipients?.cipher ?? 'none');
    const { reader, protection } = openPdf(source, passwords);
    origin.cipher = protection?.cipher ?? 'none';
    origin.producer = familyOf(
      textOf(reader.resolve(asDict(reader.resolve(reader.trailer.get('Info')))?.get('Producer'))),
    );
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
  }
  return origin;
}

function familyOf(producer: string | undefined): Origin['producer'] {
  if (!producer?.trim()) return 'none';
  const names = Object.keys(FAMILIES) as (keyof typeof FAMILIES)[];
  return names.find((name) => FAMILIES[name].test(producer)) ?? 'other';
}
