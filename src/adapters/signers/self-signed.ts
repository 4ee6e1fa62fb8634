import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { TAG } from '../../core/pki/ber.ts';
import { bits, context, encode, integer, octets, oid, sequence, setOf, TRUE } from '../../core/pki/der.ts';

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
const USAGES = bits(Buffer.of(0b1100_0100), 2);

/** An ECDSA P-256 key as PKCS#8 and its certificate, both DER. */
export function makeSelfSigned(name: string, now: Date): { key: Buffer; certificate: Buffer } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const body = certificateBody(name, publicKey.export({ type: 'spki', format: 'der' }), now);
  const signature = bits(sign('sha256', body, privateKey));
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'der' }),
    certificate: sequence(body, sequence(oid(ECDSA_WITH_SHA256)), signature),
  };
}

/** TBSCertificate, RFC 5280 §4.1. */
function certificateBody(name: string, publicKey: Buffer, now: Date) {
  const version3 = encode(context(0), integer(Buffer.of(2)));
  const serialNumber = integer(Buffer.concat([Buffer.of(1), randomBytes(16)]));
  const commonName = encode(TAG.utf8, Buffer.from([...name].slice(0, LONGEST_NAME).join('')));
  const subject = sequence(setOf([sequence(oid(COMMON_NAME), commonName)]));
  const keyId = createHash('sha256').update(publicKey).digest().subarray(0, 20);
  // NSS, and so pdfsig, takes as a root only a CA that may sign certificates. The zero allows no CA below it.
  const authority = sequence(TRUE, integer(Buffer.of(0)));
  const extensions = sequence(
    extension(BASIC_CONSTRAINTS, authority, { critical: true }),
    extension(KEY_USAGE, USAGES, { critical: true }),
    extension(SUBJECT_KEY_IDENTIFIER, octets(keyId), { critical: false }),
  );
  return sequence(
    version3,
    serialNumber,
    sequence(oid(ECDSA_WITH_SHA256)),
    subject,
    validity(now),
    subject,
    publicKey,
    encode(context(3), extensions),
  );
}

function validity(now: Date) {
  const end = new Date(now);
  end.setUTCFullYear(now.getUTCFullYear() + YEARS);
  return sequence(time(new Date(now.getTime() - BACKDATING_MS)), time(end));
}

/** RFC 5280 §4.1.2.5: whole seconds, and two-digit years until 2049. */
function time(date: Date) {
  const text = Buffer.from(date.toISOString().replace(/[-:T]|\.\d+/g, ''));
  return date.getUTCFullYear() < 2050 ? encode(TAG.utcTime, text.subarray(2)) : encode(TAG.generalizedTime, text);
}

function extension(id: string, value: Buffer, { critical }: { critical: boolean }) {
  return sequence(oid(id), ...(critical ? [TRUE] : []), octets(value));
}
