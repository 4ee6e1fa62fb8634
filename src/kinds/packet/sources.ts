import type { Fingerprint } from '../../adapters/threads/input.ts';
import { signaturesOf } from '../../adapters/threads/signatures.ts';
import { asBuffer } from '../../core/bytes.ts';
import { about, JobError } from '../../core/errors.ts';
import type { PacketInputFacts } from '../../core/evidence/statement.ts';
import {
  LETTER_TYPES,
  type LetterFormat,
  MOST_LETTER_PAGES,
  type RenderedLetter,
  tooManyPages,
} from '../../core/letters/letter.ts';
import { lossesOf } from '../../core/pdf/compose/losses.ts';
import type { Candidates } from '../../core/pdf/decrypt/candidates.ts';
import { readThrough } from '../../core/pdf/decrypt/decrypt.ts';
import { findingsOf, openPdf } from '../../core/pdf/decrypt/open.ts';
import { Document } from '../../core/pdf/document/document.ts';
import { pagesOf } from '../../core/pdf/document/pages.ts';
import { checkPageContent } from '../../core/pdf/file/page-content.ts';
import { bufferSource, type Source, slice } from '../../core/pdf/file/source.ts';
import { checkPages } from '../../core/pdf/file/structure.ts';
import { mediaTypeOf, memoryFor } from '../../core/pdf/images/image.ts';
import { imageDocument } from '../../core/pdf/images/page.ts';
import { Recent } from '../../core/recent.ts';
import { memoryOfPdf } from './memory.ts';

export interface Opened {
  document: Document;
  source: Source;
  /** What the evidence says of it. */
  found: PacketInputFacts;
  /** Whether its pages leave room for any header and footer. */
  hasMargins?: boolean;
}

/** A document of which only so much has been read as tells what memory it needs. */
export interface Surveyed {
  memoryBytes: number;
  open(): Opened;
}

interface Opening {
  id: string;
  alt: string | undefined;
  sha256: string;
  passwords: Candidates;
}

const LARGEST_IMAGE = 256 * 2 ** 20;

/** By their digests, the PDFs that have passed their checks. All rows of a roster hold the same ones. */
const sound = new Recent<ReturnType<typeof findingsOf>>(256);

/** Takes a source as a PDF or an image, as its content says. A failure names the document. */
export function surveySource(source: Source, opening: Opening): Surveyed {
  const { memoryBytes, open } = naming(opening.id, () => {
    const imageType = mediaTypeOf(slice(source, 0, 16));
    return imageType ? surveyImage(source, imageType, opening) : surveyPdf(source, opening);
  });
  return { memoryBytes, open: () => naming(opening.id, open) };
}

/** The evidence names the letter and what it was rendered with, and not the PDF, which is never kept. */
export function surveyLetter(
  { pdf, renderer }: RenderedLetter,
  letter: Fingerprint & { id: string; format: LetterFormat; images: Map<string, Fingerprint> },
): Surveyed {
  const { id, sha256, size, format } = letter;
  const images = [...letter.images].map(([name, image]) => ({ name, digest: { sha256: image.sha256 } }));
  const source = bufferSource(asBuffer(pdf));
  const { reader } = naming(id, () => openPdf(source, []));
  function open(): Opened {
    const pages = checkPages(reader);
    if (pages > MOST_LETTER_PAGES) throw tooManyPages();
    const document = new Document(reader);
    const identity = { id, digest: { sha256 }, size, mediaType: LETTER_TYPES[format] };
    const made = { pages, encryption: null, repairs: [], losses: [] };
    return {
      document,
      source,
      found: { ...identity, ...made, letter: { renderer, fonts: fontsOf(document), images } },
    };
  }
  const memoryBytes = pdf.length + memoryOfPdf(reader.locations.size, reader.inflatedBytes);
  return { memoryBytes, open: () => naming(id, open) };
}

/** The names of the fonts of its pages, without the tag of a subset (ISO 32000-2 §9.9.2). */
function fontsOf(document: Document): string[] {
  const names = pagesOf(document).flatMap(({ dict }) => {
    const fonts = document.dict(document.dict(dict.get('Resources'))?.get('Font'));
    return [...(fonts?.values() ?? [])].map((font) => document.resolve(document.dict(font)?.get('BaseFont')));
  });
  const plain = names.flatMap((name) =>
    typeof name === 'string' ? name.replace(/^[A-Z]{6}\+|-Identity-H$/g, '') : [],
  );
  return [...new Set(plain)].sort();
}

export function naming<T>(id: string, work: () => T): T {
  return about(`Document "${id}":`, work);
}

function surveyImage(source: Source, mediaType: string, { id, alt, sha256 }: Opening): Surveyed {
  const { size } = source;
  if (size > LARGEST_IMAGE) throw new JobError('limit_exceeded', 'The image is larger than 256 MiB. Save it smaller.');
  const bytes = slice(source, 0, size);
  const found = { id, digest: { sha256 }, size, mediaType, pages: 1, encryption: null, repairs: [], losses: [] };
  return {
    memoryBytes: 2 * size + memoryFor(bytes),
    open: () => ({ document: imageDocument(bytes, alt ?? id), source, found }),
  };
}

function surveyPdf(source: Source, { id, sha256, passwords }: Opening): Surveyed {
  const pdf = openPdf(source, passwords);
  const { reader } = pdf;
  function check() {
    const pages = checkPages(reader);
    readThrough(reader);
    checkPageContent(reader);
    return findingsOf(pdf, pages);
  }
  function open(): Opened {
    const signed = signaturesOf(pdf, passwords);
    // What an encrypted file holds depends on its password too.
    const findings = pdf.protection ? check() : sound.recall(sha256, check);
    const document = new Document(reader);
    const identity = { id, digest: { sha256 }, size: source.size, mediaType: 'application/pdf' };
    return {
      document,
      source,
      found: { ...identity, ...findings, ...signed, losses: lossesOf(document) },
    };
  }
  return { memoryBytes: memoryOfPdf(reader.locations.size, reader.inflatedBytes), open };
}
