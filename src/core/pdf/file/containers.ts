import { JobError } from '../../errors.ts';
import { CHUNK_BYTES, type Source, type Span, slice } from './source.ts';

// An archive that does not compress its members shows a PDF's header near its start, and would be read as one of them.

const ARCHIVES: [kind: string, offset: number, signature: string][] = [
  ['zip', 0, 'PK\x03\x04'],
  ['tar', 257, 'ustar'],
  ['RAR', 0, 'Rar!\x1a\x07'],
  ['7z', 0, '7z\xbc\xaf\x27\x1c'],
  ['gzip', 0, '\x1f\x8b\x08'],
  ['cabinet', 0, 'MSCF\0'],
  ['ar', 0, '!<arch>\n'],
  ['cpio', 0, '07070'],
];

const PACKED = {
  zip: 'PK\x03\x04',
  gzip: '\x1f\x8b\x08[\0-\x1f]',
  bzip2: 'BZh[1-9]1AY&SY',
  xz: '\xfd7zXZ\0',
  zstd: '\\(\xb5/\xfd',
  '7z': '7z\xbc\xaf\x27\x1c',
  rar: 'Rar!\x1a\x07',
};

/** A PDF's header, the same in base64 as a mail has it, and the start of a compressed file. */
export const DOCUMENT_START = new RegExp(['%PDF-\\d', 'JVBERi0[xy]', ...Object.values(PACKED)].join('|'));
const LONGEST_START = 10;

/** `head` is what stands before a PDF's header, or the start of a file that has none. */
export function refuseArchive(head: string): void {
  const [kind] = ARCHIVES.find(([, offset, signature]) => head.startsWith(signature, offset)) ?? [];
  if (!kind) return;
  throw new JobError('not_pdf', `The file is not a PDF but an archive (${kind}). Unpack it, and submit each PDF.`);
}

export function severalDocuments(): JobError {
  return new JobError(
    'not_pdf',
    'The file is not one PDF: it holds several documents, one after another. Ask the sender for each in a file of its own.',
  );
}

export function mayStartDocument(source: Source, { start, end }: Span): boolean {
  for (let offset = start; offset < end; offset += CHUNK_BYTES) {
    const bytes = slice(source, offset, Math.min(offset + CHUNK_BYTES + LONGEST_START, end));
    if (DOCUMENT_START.test(bytes.toString('latin1'))) return true;
  }
  return false;
}
