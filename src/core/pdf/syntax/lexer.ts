import { malformed } from '../damage.ts';

const SPACE = 1;
const DELIMITER = 2;
const CLASSES = new Uint8Array(256);
for (const byte of Buffer.from('\0\t\n\f\r ')) CLASSES[byte] = SPACE;
for (const byte of Buffer.from('()<>[]{}/%')) CLASSES[byte] = DELIMITER;

export const LF = 0x0a;
export const CR = 0x0d;
export const END = -1;
export const SLASH = 0x2f;
export const OPEN_PARENTHESIS = 0x28;
export const OPEN_ANGLE = 0x3c;
export const CLOSE_ANGLE = 0x3e;
export const OPEN_BRACKET = 0x5b;
const PERCENT = 0x25;
const ZERO = 0x30;
const BACKSLASH = 0x5c;
const CLOSE_PARENTHESIS = 0x29;
const CLOSE_BRACKET = 0x5d;
const ESCAPES: Record<string, number> = { n: LF, r: CR, t: 0x09, b: 0x08, f: 0x0c };

export const isSpace = (byte: number): boolean => CLASSES[byte] === SPACE;
const isRegular = (byte: number): boolean => CLASSES[byte] === 0;
const isDigit = (byte: number, base = 10): boolean => byte >= ZERO && byte < ZERO + base;

/** Reads the tokens of ISO 32000-2 §7.2 from a buffer. */
export class Lexer {
  readonly bytes: Buffer;
  position: number;
  /** Whether `bytes` are many, and only a part of the file. A value is then built only if its end is among them. */
  mayBeCutShort = false;

  constructor(bytes: Buffer, position = 0) {
    this.bytes = bytes;
    this.position = position;
  }

  byte(ahead = 0): number {
    return this.bytes[this.position + ahead] ?? END;
  }

  /** Skips white space and comments, and gives the next byte without taking it. */
  peek(): number {
    for (let byte = this.byte(); ; byte = this.byte()) {
      if (isSpace(byte)) this.position++;
      else if (byte === PERCENT) this.#skipComment();
      else return byte;
    }
  }

  /** Takes `word` if it comes next. */
  keyword(word: string): boolean {
    this.peek();
    for (let index = 0; index < word.length; index++) {
      if (this.byte(index) !== word.charCodeAt(index)) return false;
    }
    this.position += word.length;
    return true;
  }

  /** Takes a run of digits if one comes next. */
  digits(): number | undefined {
    if (!isDigit(this.peek())) return undefined;
    let value = 0;
    for (; isDigit(this.byte()); this.position++) value = value * 10 + (this.byte() - ZERO);
    return value;
  }

  /** Whether the next value ends within `bytes`. It builds nothing, so it is quick whatever the value holds. */
  reachesEndOfValue(): boolean {
    const { bytes } = this;
    const rest = new Lexer(bytes, this.position);
    let depth = 0;
    for (let at = rest.peek() === END ? bytes.length : rest.position; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      const kind = CLASSES[byte];
      if (kind === 0 || (kind === SPACE && depth > 0) || byte === SLASH) continue;
      if (byte === OPEN_BRACKET || byte === OPEN_ANGLE) depth++;
      else if (byte === CLOSE_BRACKET || byte === CLOSE_ANGLE) depth--;
      else if (kind === DELIMITER) {
        rest.position = at;
        if (byte === PERCENT) rest.#skipComment();
        else if (byte === OPEN_PARENTHESIS && !rest.#skipLiteral()) return false;
        at = rest.position;
      }
      if (depth <= 0) return true;
    }
    return false;
  }

  atTokenEnd(): boolean {
    return !isRegular(this.byte());
  }

  /** Takes everything up to the next space or delimiter. */
  word(): string {
    let word = '';
    for (; isRegular(this.byte()); this.position++) word += String.fromCharCode(this.byte());
    return word;
  }

  name(): string {
    this.position++;
    const name = this.word();
    if (!name.includes('#')) return name;
    return name.replace(/#([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  }

  hexString(): Buffer {
    const start = this.position + 1;
    const end = this.bytes.indexOf('>', start);
    this.position = end === -1 ? this.bytes.length : end + 1;
    if (end === -1) throw malformed('a string never ends');
    return fromHex(this.bytes.toString('latin1', start, end));
  }

  literalString(): Buffer {
    const start = this.position + 1;
    if (!this.#skipLiteral()) throw malformed('a string never ends');
    const end = this.position;
    const string = Buffer.allocUnsafe(end - start);
    let length = 0;
    for (this.position = start; this.position < end; ) {
      const byte = this.#literalByte();
      if (byte !== undefined) string[length++] = byte;
    }
    this.position = end + 1;
    return string.subarray(0, length);
  }

  /** Goes to the string's closing parenthesis, and gives false if there is none. */
  #skipLiteral(): boolean {
    for (let depth = 0; this.byte() !== END; this.position++) {
      const byte = this.byte();
      if (byte === BACKSLASH) this.position++;
      else if (byte === OPEN_PARENTHESIS) depth++;
      else if (byte === CLOSE_PARENTHESIS && --depth === 0) return true;
    }
    return false;
  }

  /** One byte of a literal string (§7.3.4.2), or nothing for a continued line. */
  #literalByte(): number | undefined {
    const byte = this.#takeFoldingLineEnds();
    if (byte !== BACKSLASH) return byte;
    if (isDigit(this.byte(), 8)) return this.#octal();
    const escaped = this.#takeFoldingLineEnds();
    return escaped === LF ? undefined : (ESCAPES[String.fromCharCode(escaped)] ?? escaped);
  }

  #takeFoldingLineEnds(): number {
    const byte = this.byte();
    this.position += byte === CR && this.byte(1) === LF ? 2 : 1;
    return byte === CR ? LF : byte;
  }

  #octal(): number {
    let value = 0;
    for (let count = 0; count < 3 && isDigit(this.byte(), 8); count++, this.position++) {
      value = value * 8 + (this.byte() - ZERO);
    }
    return value & 0xff;
  }

  #skipComment(): void {
    while (this.byte() !== LF && this.byte() !== CR && this.byte() !== END) this.position++;
  }
}

/** §7.3.4.3: other characters are ignored, and an odd last digit is followed by 0. */
export function fromHex(text: string): Buffer {
  const digits = text.replace(/[^0-9a-f]/gi, '');
  return Buffer.from(digits.length % 2 ? `${digits}0` : digits, 'hex');
}
