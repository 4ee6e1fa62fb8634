export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bits: 0x03,
  octets: 0x04,
  oid: 0x06,
  utf8: 0x0c,
  teletex: 0x14,
  utcTime: 0x17,
  generalizedTime: 0x18,
  universal: 0x1c,
  bmp: 0x1e,
  sequence: 0x30,
  set: 0x31,
};

const CONSTRUCTED = 0x20;
const CONTEXT = 0x80;
const INDEFINITE = 0x80;
const DEEPEST = 64;
const TIME = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?(\.\d+)?(Z|[+-]\d{4})$/;

/**
 * One BER value (X.690 §8), as a view of its bytes. Children are read only when asked for, so the
 * certificates in a signature, which are cached, cost nothing to pass over. Malformed input throws.
 */
export class Element {
  readonly tag: number;
  /** With the header, and without whatever followed the value. */
  readonly bytes: Buffer;
  readonly content: Buffer;
  readonly #depth: number;
  #children: Element[] | undefined;

  constructor(input: Buffer, depth = 0) {
    if (depth > DEEPEST) throw new RangeError('BER values nest too deeply.');
    this.#depth = depth;
    this.tag = input.readUInt8(0);
    const first = input.readUInt8(1);
    const start = first > INDEFINITE ? 2 + first - INDEFINITE : 2;
    let end = start;
    if (first === INDEFINITE) {
      this.#children = [];
      while (input.readUInt16BE(end) !== 0) end += this.#addChild(this.#children, input.subarray(end));
    } else end += first < INDEFINITE ? first : input.readUIntBE(2, start - 2);
    if (end > input.length) throw new RangeError('A BER value is cut short.');
    this.content = input.subarray(start, end);
    this.bytes = input.subarray(0, first === INDEFINITE ? end + 2 : end);
  }

  get children(): Element[] {
    if (this.#children) return this.#children;
    const children: Element[] = [];
    for (let at = 0; at < this.content.length; ) at += this.#addChild(children, this.content.subarray(at));
    this.#children = children;
    return children;
  }

  /** A negative index counts from the end. */
  at(index: number): Element {
    const child = this.children.at(index);
    if (!child) throw new RangeError('A BER value lacks a member.');
    return child;
  }

  /** The child tagged `[number]`, among those from index `from` on. */
  tagged(number: number, from = 0): Element | undefined {
    return this.children.find(({ tag }, index) => index >= from && (tag & ~CONSTRUCTED) === CONTEXT + number);
  }

  /** An OCTET STRING, which BER may cut into pieces. */
  get octets(): Buffer {
    return this.tag & CONSTRUCTED ? Buffer.concat(this.children.map((piece) => piece.octets)) : this.content;
  }

  /** A BIT STRING, without its count of unused bits. */
  get bits(): Buffer {
    return this.content.subarray(1);
  }

  get integer(): number {
    return this.content.readUIntBE(0, this.content.length);
  }

  get oid(): string {
    const arcs: number[] = [];
    let arc = 0;
    for (const byte of this.content) {
      arc = arc * 128 + (byte & 0x7f);
      if (byte & 0x80) continue;
      if (arcs.length > 0) arcs.push(arc);
      else arcs.push(...(arc < 80 ? [Math.floor(arc / 40), arc % 40] : [2, arc - 80]));
      arc = 0;
    }
    return arcs.join('.');
  }

  /** Any of the string types. The rest are subsets of UTF-8. */
  get text(): string {
    const { tag, content } = this;
    if (tag === TAG.bmp) return Buffer.from(content).swap16().toString('utf16le');
    if (tag !== TAG.universal) return content.toString(tag === TAG.teletex ? 'latin1' : 'utf8');
    return Array.from({ length: content.length / 4 }, (_, at) =>
      String.fromCodePoint(content.readUInt32BE(4 * at)),
    ).join('');
  }

  get time(): Date {
    const text = this.content.toString('latin1');
    // RFC 5280 §4.1.2.5.1.
    const century = this.tag !== TAG.utcTime ? '' : text < '50' ? '20' : '19';
    const [, year, month, day, hour, minute, second = '00', fraction = '', zone] = TIME.exec(century + text) ?? [];
    const time = new Date(`${year}-${month}-${day}T${hour}:${minute}:${second}${fraction}${zone}`);
    if (Number.isNaN(time.getTime())) throw new RangeError('A BER time is malformed.');
    return time;
  }

  #addChild(children: Element[], input: Buffer): number {
    const child = new Element(input, this.#depth + 1);
    children.push(child);
    return child.bytes.length;
  }
}
