// DER (X.690) for the two places where a tree of ASN.1 objects costs too much: the container that is built for
// every signature, and revocation lists, which can have a million entries.

export const TAG = { integer: 0x02, octets: 0x04, sequence: 0x30, set: 0x31, context: 0xa0 };

export interface Element {
  tag: number;
  /** With the tag and the length. */
  whole: Buffer;
  content: Buffer;
}

export function encode(tag: number, ...parts: Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const digits = [];
  for (let rest = length; rest > 0; rest >>>= 8) digits.unshift(rest & 0xff);
  const head = length < 0x80 ? [tag, length] : [tag, 0x80 | digits.length, ...digits];
  return Buffer.concat([Buffer.from(head), ...parts]);
}

export const sequence = (...parts: Buffer[]) => encode(TAG.sequence, ...parts);

/** §11.6: the members stand in the order of their encodings. */
export const setOf = (members: Buffer[], tag = TAG.set) => encode(tag, ...members.toSorted(Buffer.compare));

/** §8.19. */
export function oid(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split('.').map(Number);
  const bytes = [first * 40 + second, ...rest].flatMap((arc) => {
    const digits = [arc & 0x7f];
    for (let high = arc >>> 7; high > 0; high >>>= 7) digits.unshift(0x80 | (high & 0x7f));
    return digits;
  });
  return encode(0x06, Buffer.from(bytes));
}

/** The element that `bytes` start with. */
export function decode(bytes: Buffer): Element {
  const first = bytes.readUInt8(1);
  const start = first < 0x80 ? 2 : 2 + (first & 0x7f);
  const end = start + (first < 0x80 ? first : bytes.readUIntBE(2, start - 2));
  if (end > bytes.length) throw new RangeError('An ASN.1 element is cut short.');
  return { tag: bytes.readUInt8(0), whole: bytes.subarray(0, end), content: bytes.subarray(start, end) };
}

export function* membersOf({ content }: Element): Generator<Element> {
  for (let offset = 0; offset < content.length; ) {
    const member = decode(content.subarray(offset));
    yield member;
    offset += member.whole.length;
  }
}

export function required(element: Element | undefined): Element {
  if (!element) throw new RangeError('An ASN.1 element is missing.');
  return element;
}
