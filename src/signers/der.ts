import { type AsnType, Constructed, fromBER, Integer, ObjectIdentifier, OctetString } from 'asn1js';

// Each of these throws if the value is missing or of another type, so a caller reads a structure without checks.
export type Value = AsnType | undefined;

export function decode(bytes: Uint8Array): AsnType {
  const { offset, result } = fromBER(bytes);
  if (offset === -1) throw new TypeError('Not ASN.1.');
  return result;
}

export function itemsOf(value: Value): AsnType[] {
  if (!(value instanceof Constructed)) throw new TypeError('Expected a constructed value.');
  return value.valueBlock.value;
}

export function oidOf(value: Value): string {
  if (!(value instanceof ObjectIdentifier)) throw new TypeError('Expected an object identifier.');
  return value.getValue();
}

export function numberOf(value: Value): number {
  if (!(value instanceof Integer)) throw new TypeError('Expected an integer.');
  return Number(value.toBigInt());
}

/** A string's content, whatever its tag. BER may cut it into pieces (X.690 §8.7.3). */
export function octetsOf(value: Value): Buffer {
  if (!value) throw new TypeError('Expected a string.');
  if (!value.idBlock.isConstructed)
    return bytesOf(value).subarray(value.idBlock.blockLength + value.lenBlock.blockLength);
  const pieces = value instanceof OctetString ? value.valueBlock.value : itemsOf(value);
  return Buffer.concat(pieces.map(octetsOf));
}

/** The value as it was encoded, with its tag and length. */
export function bytesOf(value: Value): Buffer {
  if (!value) throw new TypeError('Expected a value.');
  return Buffer.from(value.valueBeforeDecodeView);
}
