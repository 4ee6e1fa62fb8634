import type { KeyObject } from 'node:crypto';
import { UsageError } from '../errors.ts';
import { certificateOf } from './verify/certificate.ts';

/** RSA is PKCS#1 v1.5, and an ECDSA signature is in DER. */
export interface Algorithm {
  kind: 'rsa' | 'ecdsa';
  hash: 'sha256' | 'sha384' | 'sha512';
}

const CURVE_HASHES: Record<string, Algorithm['hash']> = {
  prime256v1: 'sha256',
  secp384r1: 'sha384',
  secp521r1: 'sha512',
};

export const SUPPORTED_KEYS = 'Use RSA of at least 2048 bits, or ECDSA on P-256, P-384 or P-521.';

/** How the holder of a DER certificate signs. */
export function algorithmOf(certificate: Buffer): Algorithm {
  const algorithm = algorithmFor(certificateOf(certificate).key);
  if (!algorithm) throw new UsageError(`The certificate's kind of key is not supported. ${SUPPORTED_KEYS}`);
  return algorithm;
}

export function algorithmFor(key: KeyObject): Algorithm | undefined {
  if (key.asymmetricKeyType === 'rsa') return { kind: 'rsa', hash: 'sha256' };
  const hash = CURVE_HASHES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  return hash && { kind: 'ecdsa', hash };
}
