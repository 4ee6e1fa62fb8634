import { createHash, X509Certificate } from 'node:crypto';

export interface Identity {
  /** DER, the signer's certificate first, each followed by its issuer's. */
  readonly chain: Buffer[];
  /** The SHA-256 of the signer's certificate, in hexadecimal. */
  readonly keyId: string;
  /** The certificate's common name, or its whole subject if it has none. */
  readonly name: string;
}

export function identityOf(chain: Buffer[]): Identity {
  const certificate = new X509Certificate(chain[0] ?? '');
  return { chain, keyId: createHash('sha256').update(certificate.raw).digest('hex'), name: nameOf(certificate) };
}

export function nameOf(certificate: X509Certificate): string {
  // Unlike `subject`, the legacy object's names are not escaped. A repeated one is a list, most specific last.
  const commonName = [certificate.toLegacyObject().subject?.CN].flat().at(-1);
  return commonName ?? (certificate.subject ?? '').replaceAll('\n', ', ');
}
