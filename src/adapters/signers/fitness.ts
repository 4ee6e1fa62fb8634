import type { X509Certificate } from 'node:crypto';
import { algorithmFor, SUPPORTED_KEYS } from '../../core/pki/algorithm.ts';
import { certificateOf } from '../../core/pki/verify/certificate.ts';

const LEAST_RSA_BITS = 2048;

/** Why a certificate cannot sign documents, as the end of a sentence about it. */
export function faultIn(certificate: X509Certificate, now: Date): string | undefined {
  return faultInKey(certificate) ?? faultInDates(certificate, now) ?? faultInUsage(certificate);
}

export function faultInDates({ validFrom, validTo }: X509Certificate, now: Date): string | undefined {
  const [from, to] = [new Date(validFrom), new Date(validTo)];
  if (now < from) return `is not valid before ${from.toISOString()}. Check the clock, or use a current certificate.`;
  return now > to ? `expired at ${to.toISOString()}. Renew it.` : undefined;
}

function faultInKey({ publicKey }: X509Certificate): string | undefined {
  const { modulusLength = LEAST_RSA_BITS, namedCurve = publicKey.asymmetricKeyType } =
    publicKey.asymmetricKeyDetails ?? {};
  if (!algorithmFor(publicKey)) return `has an unsupported key (${namedCurve}). ${SUPPORTED_KEYS}`;
  return modulusLength < LEAST_RSA_BITS ? `has a weak key (${modulusLength} bits). ${SUPPORTED_KEYS}` : undefined;
}

function faultInUsage({ raw }: X509Certificate): string | undefined {
  const certificate = certificateOf(raw);
  if (!certificate.isForDocuments) {
    return 'has an extended key usage that is not for signing documents. Use one with documentSigning or emailProtection.';
  }
  if (certificate.allows('digitalSignature') || certificate.allows('nonRepudiation')) return undefined;
  return 'has a key usage that forbids signing. Use one with digitalSignature or nonRepudiation.';
}
