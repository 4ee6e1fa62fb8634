import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import * as asn1 from 'asn1js';
import { decode } from './der.ts';

const YEARS = 10;
/** A reader whose clock is behind must not find the certificate too new. */
const BACKDATING_MS = 3_600_000;
/** RFC 5280, appendix A: ub-common-name. */
const LONGEST_NAME = 64;

const ECDSA_WITH_SHA256 = '1.2.840.10045.4.3.2';
const COMMON_NAME = '2.5.4.3';
const SUBJECT_KEY_IDENTIFIER = '2.5.29.14';
const KEY_USAGE = '2.5.29.15';
const BASIC_CONSTRAINTS = '2.5.29.19';
/** digitalSignature, nonRepudiation and keyCertSign. */
const USAGES = { valueHex: Uint8Array.of(0b1100_0100), unusedBits: 2 };

/** An ECDSA P-256 key as PKCS#8 and its certificate, both DER. */
export function makeSelfSigned(name: string, now: Date): { key: Buffer; certificate: Buffer } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const body = certificateBody(name, publicKey.export({ type: 'spki', format: 'der' }), now);
  const signature = new asn1.BitString({ valueHex: sign('sha256', encode(body), privateKey) });
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'der' }),
    certificate: encode(sequence(body, sequence(oid(ECDSA_WITH_SHA256)), signature)),
  };
}

/** TBSCertificate, RFC 5280 §4.1. */
function certificateBody(name: string, publicKey: Buffer, now: Date) {
  const version3 = explicit(0, new asn1.Integer({ value: 2 }));
  const serialNumber = new asn1.Integer({ valueHex: Buffer.concat([Buffer.of(1), randomBytes(16)]) });
  const commonName = new asn1.Utf8String({ value: [...name].slice(0, LONGEST_NAME).join('') });
  const subject = sequence(new asn1.Set({ value: [sequence(oid(COMMON_NAME), commonName)] }));
  const keyId = createHash('sha256').update(publicKey).digest().subarray(0, 20);
  // NSS, and so pdfsig, takes as a root only a CA that may sign certificates. The zero allows no CA below it.
  const authority = sequence(new asn1.Boolean({ value: true }), new asn1.Integer({ value: 0 }));
  const extensions = sequence(
    extension(BASIC_CONSTRAINTS, authority, { critical: true }),
    extension(KEY_USAGE, new asn1.BitString(USAGES), { critical: true }),
    extension(SUBJECT_KEY_IDENTIFIER, new asn1.OctetString({ valueHex: keyId }), { critical: false }),
  );
  return sequence(
    version3,
    serialNumber,
    sequence(oid(ECDSA_WITH_SHA256)),
    subject,
    validity(now),
    subject,
    decode(publicKey),
    explicit(3, extensions),
  );
}

function validity(now: Date) {
  const end = new Date(now);
  end.setUTCFullYear(now.getUTCFullYear() + YEARS);
  return sequence(time(new Date(now.getTime() - BACKDATING_MS)), time(end));
}

/** RFC 5280 §4.1.2.5: whole seconds, and two-digit years until 2049. */
function time(date: Date) {
  const valueDate = new Date(Math.floor(date.getTime() / 1000) * 1000);
  return date.getUTCFullYear() < 2050 ? new asn1.UTCTime({ valueDate }) : new asn1.GeneralizedTime({ valueDate });
}

function extension(id: string, value: asn1.AsnType, { critical }: { critical: boolean }) {
  const flag = critical ? [new asn1.Boolean({ value: true })] : [];
  return sequence(oid(id), ...flag, new asn1.OctetString({ valueHex: encode(value) }));
}

const encode = (value: asn1.AsnType) => Buffer.from(value.toBER());
const oid = (value: string) => new asn1.ObjectIdentifier({ value });
const sequence = (...value: asn1.AsnType[]) => new asn1.Sequence({ value });
const explicit = (tagNumber: number, value: asn1.AsnType) =>
  new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber }, value: [value] });
