import type { Candidates } from '../decrypt/candidates.ts';
import { type OpenPdf, openPdf } from '../decrypt/open.ts';
import type { PdfReader } from '../file/reader.ts';
import { type Source, slice } from '../file/source.ts';

/** ISO 32000-2 §7.5.5. */
const FILE_END = /startxref\s+(\d+)\s+%%EOF[\s\0]*$/;
const LONGEST_END = 1024;

/** A file, and the earlier files that it begins with (§7.5.6). */
export class Revisions {
  readonly source: Source;
  readonly latest: PdfReader;
  readonly #passwords: Candidates;

  constructor({ reader }: OpenPdf, passwords: Candidates) {
    this.source = reader.source;
    this.latest = reader;
    this.#passwords = passwords;
  }

  /** Where the cross-reference is of a revision that ends at `end`, if one does. */
  sectionOffset(end: number): number | undefined {
    const match = FILE_END.exec(slice(this.source, Math.max(0, end - LONGEST_END), end).toString('latin1'));
    return match ? Number(match[1]) : undefined;
  }

  /** A new reader of the file as it was when it had `size` bytes. */
  open(size: number): PdfReader {
    const read = (offset: number, length: number) =>
      this.source.read(offset, length).subarray(0, Math.max(0, size - offset));
    return openPdf({ size, read }, this.#passwords).reader;
  }
}
