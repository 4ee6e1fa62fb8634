import { hash } from 'node:crypto';
import { algorithmOf } from '../../pki/algorithm.ts';
import { decode, encode, membersOf, oid, required, sequence, setOf, TAG } from '../../pki/der.ts';
import type { Level } from './level.ts';

/** Tokens of public authorities, with their certificates, take up to about half of this. */
export const TOKEN_BYTES = 16 * 1024;
/** The signed attributes, and the identifiers and lengths around everything. */
const FRAME_BYTES = 512;

const DATA = oid('1.2.840.113549.1.7.1');
const SIGNED_DATA = oid('1.2.840.113549.1.7.2');
const CONTENT_TYPE = oid('1.2.840.113549.1.9.3');
const MESSAGE_DIGEST = oid('1.2.840.113549.1.9.4');
const SIGNING_CERTIFICATE_V2 = oid('1.2.840.113549.1.9.16.2.47');
const SIGNATURE_TIMESTAMP = oid('1.2.840.113549.1.9.16.2.14');
const VERSION_1 = encode(TAG.integer, Buffer.of(1));

/** RFC 5754 §2 and §3. */
const DIGESTS = {
  sha256: sequence(oid('2.16.840.1.101.3.4.2.1')),
  sha384: sequence(oid('2.16.840.1.101.3.4.2.2')),
  sha512: sequence(oid('2.16.840.1.101.3.4.2.3')),
};
const RSA = sequence(oid('1.2.840.113549.1.1.1'), encode(0x05));
const ECDSA = {
  sha256: sequence(oid('1.2.840.10045.4.3.2')),
  sha384: sequence(oid('1.2.840.10045.4.3.3')),
  sha512: sequence(oid('1.2.840.10045.4.3.4')),
};

const attribute = (type: Buffer, value: Buffer) => sequence(type, setOf([value]));

export function signerOf([certificate]: Buffer[]): Buffer {
  if (!certificate) throw new RangeError("The chain lacks the signer's certificate.");
  return certificate;
}

/** The signer's certificate counts twice: it is longer than its issuer's name and a signature by its key together. */
export function containerBytes(chain: Buffer[], level: Level): number {
  const certificates = chain.reduce((sum, { length }) => sum + length, signerOf(chain).length);
  return FRAME_BYTES + certificates + (level === 'B-B' ? 0 : TOKEN_BYTES);
}

/** ETSI EN 319 142-1 §6.3. The time is the signature dictionary's /M, so there is no signing-time attribute. */
export function signedAttributes(certificate: Buffer, digest: Buffer): Buffer {
  // RFC 5035 §4: SHA-256 is the default, and so is not named.
  const certificateId = sequence(encode(TAG.octets, hash('sha256', certificate, 'buffer')));
  return setOf([
    attribute(CONTENT_TYPE, DATA),
    attribute(MESSAGE_DIGEST, encode(TAG.octets, digest)),
    attribute(SIGNING_CERTIFICATE_V2, sequence(sequence(certificateId))),
  ]);
}

/** A detached SignedData (RFC 5652 §5). */
export function container(chain: Buffer[], attributes: Buffer, signature: Buffer, token?: Buffer): Buffer {
  const certificate = signerOf(chain);
  const algorithm = algorithmOf(certificate);
  const signerInfo = sequence(
    VERSION_1,
    issuerAndSerial(certificate),
    DIGESTS[algorithm.hash],
    encode(TAG.context, decode(attributes).content),
    algorithm.kind === 'rsa' ? RSA : ECDSA[algorithm.hash],
    encode(TAG.octets, signature),
    ...(token ? [encode(TAG.context + 1, attribute(SIGNATURE_TIMESTAMP, token))] : []),
  );
  const signedData = sequence(
    VERSION_1,
    setOf([DIGESTS[algorithm.hash]]),
    sequence(DATA),
    setOf(chain, TAG.context),
    setOf([signerInfo]),
  );
  return sequence(SIGNED_DATA, encode(TAG.context, signedData));
}

/** RFC 5280 §4.1. */
function issuerAndSerial(certificate: Buffer): Buffer {
  const [body] = membersOf(decode(certificate));
  const [serial, , issuer] = [...membersOf(required(body))].filter(({ tag }) => tag !== TAG.context);
  return sequence(required(issuer).whole, required(serial).whole);
}
