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

/** `toLegacyObject` would give the names unescaped, but it can crash Node 24 on a curve that NIST does not name. */
function nameOf({ subject = '' }: X509Certificate): string {
  // Of several common names, the last is the most specific.
  const commonName = subject.split(/\n| \+ /).findLast((attribute) => attribute.startsWith('CN='));
  return commonName === undefined ? subject.replaceAll('\n', ', ') : unescaped(commonName.slice('CN='.length));
}

/** RFC 4514 §2.4. */
function unescaped(value: string): string {
  return value.replace(
    /\\(?:([\dA-F]{2})|(.))/g,
    (_, hex, sign) => sign ?? String.fromCharCode(Number.parseInt(hex, 16)),
  );
}
