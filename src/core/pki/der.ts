// Writes DER (X.690). A tree of ASN.1 objects costs too much for a container that is built for every signature.
import { TAG } from './ber.ts';

/** The tag of a constructed `[number]`. */
export const context = (number: number) => 0xa0 + number;

export const NULL = Buffer.of(0x05, 0);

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
  return encode(TAG.oid, Buffer.from(bytes));
}

export const octets = (bytes: Buffer) => encode(TAG.octets, bytes);

/** From its two's complement, most significant byte first. */
export const integer = (bytes: Buffer) => encode(TAG.integer, bytes);

/** §8.3.2: no leading zeros, but for one that keeps the number positive. */
export function unsigned(bytes: Buffer): Buffer {
  const first = bytes.findIndex((byte) => byte !== 0);
  const digits = first < 0 ? Buffer.of(0) : bytes.subarray(first);
  return integer(digits.readUInt8(0) < 0x80 ? digits : Buffer.concat([Buffer.of(0), digits]));
}

export const bits = (bytes: Buffer, unused = 0) => encode(TAG.bits, Buffer.of(unused), bytes);

export const TRUE = encode(TAG.boolean, Buffer.of(0xff));

export const VERSION_1 = integer(Buffer.of(1));

/** RFC 5754 §2. */
export const DIGESTS = {
  sha256: sequence(oid('2.16.840.1.101.3.4.2.1')),
  sha384: sequence(oid('2.16.840.1.101.3.4.2.2')),
  sha512: sequence(oid('2.16.840.1.101.3.4.2.3')),
};
