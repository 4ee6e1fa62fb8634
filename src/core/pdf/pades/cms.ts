import { hash } from 'node:crypto';
import { algorithmOf } from '../../pki/algorithm.ts';
import { Element } from '../../pki/ber.ts';
import { context, DIGESTS, encode, integer, NULL, octets, oid, sequence, setOf, VERSION_1 } from '../../pki/der.ts';
import { certificateOf } from '../../pki/verify/certificate.ts';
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

/** RFC 5754 §3. */
const RSA = sequence(oid('1.2.840.113549.1.1.1'), NULL);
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
  const certificateId = sequence(octets(hash('sha256', certificate, 'buffer')));
  return setOf([
    attribute(CONTENT_TYPE, DATA),
    attribute(MESSAGE_DIGEST, octets(digest)),
    attribute(SIGNING_CERTIFICATE_V2, sequence(sequence(certificateId))),
  ]);
}

/** A detached SignedData (RFC 5652 §5). */
export function container(chain: Buffer[], attributes: Buffer, signature: Buffer, token?: Buffer): Buffer {
  const certificate = signerOf(chain);
  const algorithm = algorithmOf(certificate);
  const { issuerName, serial } = certificateOf(certificate);
  const signerInfo = sequence(
    VERSION_1,
    sequence(issuerName, integer(serial)),
    DIGESTS[algorithm.hash],
    encode(context(0), new Element(attributes).content),
    algorithm.kind === 'rsa' ? RSA : ECDSA[algorithm.hash],
    octets(signature),
    ...(token ? [encode(context(1), attribute(SIGNATURE_TIMESTAMP, token))] : []),
  );
  const signedData = sequence(
    VERSION_1,
    setOf([DIGESTS[algorithm.hash]]),
    sequence(DATA),
    setOf(chain, context(0)),
    setOf([signerInfo]),
  );
  return sequence(SIGNED_DATA, encode(context(0), signedData));
}
