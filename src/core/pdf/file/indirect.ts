import { malformed, truncated } from '../damage.ts';
import { CR, type Lexer, LF } from '../syntax/lexer.ts';
import { type PdfValue, Ref } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';
import { parseAt, type Source, type Span, search, slice } from './source.ts';

export const OBJECT_HEADER = /\d{1,10}[\s\0]{1,32}\d{1,5}[\s\0]{0,32}obj/;

/** An indirect object as it stands in the file (ISO 32000-2 §7.3.10). */
interface RawObject {
  ref: Ref;
  value: PdfValue;
  /** Where the value ends or, for a stream, where its data starts. */
  end: number;
  isStream: boolean;
}

export function parseObjectHeader(lexer: Lexer): Ref | undefined {
  const number = lexer.digits();
  const generation = lexer.digits();
  return number !== undefined && generation !== undefined && lexer.keyword('obj')
    ? new Ref(number, generation)
    : undefined;
}

export function readRawObject(source: Source, offset: number): RawObject {
  return parseAt(source, offset, (lexer) => {
    const ref = parseObjectHeader(lexer);
    if (!ref) throw malformed('an object is not where the cross-reference says');
    const value = lexer.keyword('endobj') ? null : parseValue(lexer);
    const valueEnd = lexer.position;
    const isStream = value instanceof Map && lexer.keyword('stream');
    if (isStream) skipLineEnd(lexer);
    return { ref, value, isStream, end: offset + (isStream ? lexer.position : valueEnd) };
  });
}

/** §7.3.8.1 allows CRLF or LF after `stream`. Producers also write CR alone, and spaces before it. */
function skipLineEnd(lexer: Lexer): void {
  let spaces = 0;
  while (lexer.byte(spaces) === 0x20) spaces++;
  if (lexer.byte(spaces) === CR) lexer.position += spaces + (lexer.byte(spaces + 1) === LF ? 2 : 1);
  else if (lexer.byte(spaces) === LF) lexer.position += spaces + 1;
}

/** The data of the stream that starts at `start`: as long as declared if its end is there, else as found. */
export function streamSpan(source: Source, start: number, declaredLength: number | undefined): Span {
  if (declaredLength !== undefined && Number.isInteger(declaredLength) && declaredLength >= 0) {
    const end = start + declaredLength;
    if (/^[\s\0]*end(stream|obj)/.test(slice(source, end, end + 40).toString('latin1'))) return { start, end };
  }
  // An attached PDF has `endstream`s of its own.
  const isPdf = slice(source, start, start + 5).toString('latin1') === '%PDF-';
  const found = search(source, isPdf ? /%%EOF\s{0,8}endstream/ : /end(stream|obj)/, start);
  if (!found) throw truncated();
  let end = found.start + found.text.indexOf('end');
  if (end > start && source.read(end - 1, 1)[0] === LF) end--;
  if (end > start && source.read(end - 1, 1)[0] === CR) end--;
  return { start, end };
}
