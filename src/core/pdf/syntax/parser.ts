import { malformed } from '../damage.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { CLOSE_ANGLE, END, type Lexer, OPEN_ANGLE, OPEN_BRACKET, OPEN_PARENTHESIS, SLASH } from './lexer.ts';
import { type Dict, type PdfValue, Ref, Verbatim } from './objects.ts';

const STRUCTURE_KEYWORDS = new Set(['obj', 'endobj', 'stream', 'endstream', 'xref', 'trailer']);

export function parseValue(lexer: Lexer, depth = 0): PdfValue {
  if (depth > LIMITS.nesting) throw exceeded('nesting');
  if (depth === 0 && lexer.mayBeCutShort && !lexer.reachesEndOfValue()) lexer.position = lexer.bytes.length;
  switch (lexer.peek()) {
    case END:
      throw malformed('an object never ends');
    case SLASH:
      return lexer.name();
    case OPEN_PARENTHESIS:
      return lexer.literalString();
    case OPEN_BRACKET:
      return parseArray(lexer, depth + 1);
    case OPEN_ANGLE:
      return lexer.byte(1) === OPEN_ANGLE ? parseDict(lexer, depth + 1) : lexer.hexString();
    default:
      return parseIntegerOrRef(lexer) ?? parseWord(lexer);
  }
}

function parseArray(lexer: Lexer, depth: number): PdfValue[] {
  const array: PdfValue[] = [];
  lexer.position++;
  while (!lexer.keyword(']')) array.push(parseValue(lexer, depth));
  return array;
}

function parseDict(lexer: Lexer, depth: number): Dict {
  const entries: Dict = new Map();
  lexer.position += 2;
  while (!lexer.keyword('>>')) {
    const key = parseValue(lexer, depth);
    // Viewers skip a token that stands where a key should, and take a missing last value as null.
    if (typeof key !== 'string') continue;
    entries.set(key, lexer.peek() === CLOSE_ANGLE ? null : parseValue(lexer, depth));
  }
  return entries;
}

function parseIntegerOrRef(lexer: Lexer): number | Ref | undefined {
  const start = lexer.position;
  const number = lexer.digits();
  if (number === undefined || !lexer.atTokenEnd() || !Number.isSafeInteger(number)) {
    lexer.position = start;
    return undefined;
  }
  const afterNumber = lexer.position;
  const generation = lexer.digits();
  if (generation !== undefined && lexer.keyword('R')) return new Ref(number, generation);
  lexer.position = afterNumber;
  return number;
}

function parseWord(lexer: Lexer): PdfValue {
  const word = lexer.word();
  if (word === 'true' || word === 'false') return word === 'true';
  if (word === 'null') return null;
  if (/^[+-]\d{1,15}$/.test(word)) return Number(word);
  if (STRUCTURE_KEYWORDS.has(word)) throw malformed('an object never ends');
  if (word !== '') return new Verbatim(word);
  // A stray delimiter. Viewers read it as null.
  lexer.position++;
  return null;
}
