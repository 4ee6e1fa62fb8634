import { Flaw } from '../../pki/verify/flaw.ts';
import { readRawObject } from '../file/indirect.ts';
import type { PdfReader } from '../file/reader.ts';
import { chunksOf, type Source, type Span, slice } from '../file/source.ts';
import { fromHex } from '../syntax/lexer.ts';
import { asBytes, asList, Ref } from '../syntax/objects.ts';
import { type SignedField, signedFields } from './fields.ts';
import type { Revisions } from './revisions.ts';

/** A signature signs the file up to `end`, but for the gap that holds it (ISO 32000-2 §12.8.1). */
interface ByteRange {
  gap: Span;
  end: number;
}

/** The revision that a signature covers, and its field as it was then. */
export interface Coverage extends ByteRange {
  revision: PdfReader;
  field: SignedField;
}

export function byteRangeOf(reader: PdfReader, { signature }: SignedField): ByteRange {
  const values = asList(reader.resolve(signature.get('ByteRange')));
  const numbers = values.filter((value): value is number => typeof value === 'number' && value >= 0);
  const [first, start = 0, end = 0, rest = 0] = numbers;
  if (values.length !== 4 || numbers.length !== 4 || first !== 0 || start >= end) {
    throw new Flaw("The signature's byte range must begin with the file and have exactly one gap.");
  }
  if (end + rest > reader.source.size) throw new Flaw('The signature covers more bytes than the file has.');
  return { gap: { start, end }, end: end + rest };
}

export function* signedBytes(source: Source, { gap, end }: ByteRange): Generator<Buffer> {
  yield* chunksOf(source, { start: 0, end: gap.start });
  yield* chunksOf(source, { start: gap.end, end });
}

/** Throws a flaw unless the signature covers a whole revision but for its own value. */
export function checkCoverage(revisions: Revisions, latest: SignedField): Coverage {
  const range = byteRangeOf(revisions.latest, latest);
  if (revisions.sectionOffset(range.end) === undefined)
    throw new Flaw('The signature stops short of the end of a revision.');
  const isLatest = range.end === revisions.source.size;
  const revision = isLatest ? revisions.latest : revisions.open(range.end);
  const field = isLatest ? latest : signedFields(revision).find((then) => isSameSignature(then, latest));
  if (!field) throw new Flaw('The signature is not in the revision that it covers.');
  if (!isContents(range.gap, revision, field)) {
    throw new Flaw('The bytes that the signature leaves out are not exactly its own value.');
  }
  return { ...range, revision, field };
}

/** Never encrypted (§7.6.2). */
export function contentsOf({ signature }: SignedField): Buffer {
  return asBytes(signature.get('Contents')) ?? Buffer.alloc(0);
}

function isSameSignature(one: SignedField, other: SignedField): boolean {
  return one.name === other.name && contentsOf(one).equals(contentsOf(other));
}

function isContents(gap: Span, { source, locations }: PdfReader, field: SignedField): boolean {
  const holder = field.value instanceof Ref ? field.value.number : field.number;
  const location = holder === undefined ? undefined : locations.get(holder);
  if (!location || !('offset' in location)) return false;
  if (gap.start < location.offset || gap.end > readRawObject(source, location.offset).end) return false;
  const text = (start: number, end: number) => slice(source, start, end).toString('latin1');
  const value = text(gap.start, gap.end);
  return (
    text(location.offset, gap.start).trimEnd().endsWith('/Contents') &&
    /^<[\s\da-f]*>$/i.test(value) &&
    fromHex(value).equals(contentsOf(field))
  );
}
