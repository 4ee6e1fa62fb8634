import { isSpace } from '../syntax/lexer.ts';

const byteOf = (character: string) => character.charCodeAt(0);
const OPEN = byteOf('(');
const CLOSE = byteOf(')');
const ESCAPE = byteOf('\\');
const HEX = byteOf('<');
const COMMENT = byteOf('%');
const NAME = byteOf('/');

const ENDS_TOKEN = new Uint8Array(256);
for (const byte of Buffer.from('\0\t\n\f\r ()<>[]{}/%')) ENDS_TOKEN[byte] = 1;
const STARTS_OPERATOR = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[A-Za-z'"]/.test(String.fromCharCode(byte))),
);

/** An operator as a number, so that scanning a large page makes no strings. */
export const operator = (name: string): number => [...name].reduce((code, letter) => code * 256 + byteOf(letter), 0);

const [BEGIN_IMAGE, IMAGE_DATA] = [operator('BI'), operator('ID')];
/** Longer words are operands: `true`, `false` and `null`. */
const LONGEST_OPERATOR = 3;

/**
 * Visits each operator of a content stream (ISO 32000-2 §7.8.2); an inline image counts as one. Gives where the last
 * ends. It stops at a string or an image that never ends.
 */
export function scanOperators(content: Buffer, visit: (code: number, start: number, end: number) => void): number {
  let complete = 0;
  let inImage = false;
  for (let at = 0; at < content.length; ) {
    const start = at;
    const first = content[at] ?? 0;
    at = tokenEnd(content, at, first);
    if (!STARTS_OPERATOR[first] || at - start > LONGEST_OPERATOR) continue;
    let code = 0;
    for (let index = start; index < at; index++) code = code * 256 + (content[index] ?? 0);
    if (code === IMAGE_DATA) at = imageEnd(content, at, content.toString('latin1', complete, start));
    inImage = code === BEGIN_IMAGE || (inImage && code !== IMAGE_DATA);
    if (inImage || at > content.length) continue;
    visit(code, start, at);
    complete = at;
  }
  return complete;
}

function tokenEnd(content: Buffer, start: number, first: number): number {
  if (first === OPEN) return stringEnd(content, start);
  if (first === HEX) return content[start + 1] === HEX ? start + 2 : content.indexOf(0x3e, start) + 1 || Infinity;
  let at = start + 1;
  if (first === COMMENT) while (at < content.length && content[at] !== 0x0a && content[at] !== 0x0d) at++;
  else if (first === NAME || !ENDS_TOKEN[first]) while (at < content.length && !ENDS_TOKEN[content[at] ?? 0]) at++;
  return at;
}

function stringEnd(content: Buffer, start: number): number {
  for (let at = start, depth = 0; at < content.length; at++) {
    if (content[at] === ESCAPE) at++;
    else if (content[at] === OPEN) depth++;
    else if (content[at] === CLOSE && --depth === 0) return at + 1;
  }
  return Infinity;
}

/** §8.9.7. An inline image seldom states its length, so it ends at the first `EI` that plain text follows. */
function imageEnd(content: Buffer, dataStart: number, entries: string): number {
  const from = dataStart + leastLength(entries);
  for (let at = content.indexOf('EI', from); at !== -1; at = content.indexOf('EI', at + 2)) {
    const following = content.toString('latin1', at + 2, at + 12);
    const standsAlone = at <= from + 1 || isSpace(content[at - 1] ?? 0) || /^\s+(Q|EMC)\b/.test(following);
    if (standsAlone && /^(\s[\s -~]*)?(\(.*)?$/s.test(following)) return at + 2;
  }
  return Infinity;
}

/** Samples under no filter take at least this many bytes, any of which may spell `EI`. */
function leastLength(entries: string): number {
  if (/\/(F|Filter)\b/.test(entries)) return 0;
  const number = (keys: string) => Number(new RegExp(`/(?:${keys})\\s+(\\d+)`).exec(entries)?.[1] ?? 1);
  const space = /\/(?:CS|ColorSpace)\s*\/(?:Device)?(RGB|CMYK)\b/.exec(entries)?.[1] ?? 'G';
  return number('H|Height') * Math.ceil((number('W|Width') * space.length * number('BPC|BitsPerComponent')) / 8);
}
