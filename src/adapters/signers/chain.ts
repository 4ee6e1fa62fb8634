import { type KeyObject, X509Certificate } from 'node:crypto';
import { orUndefined, UsageError } from '../../core/errors.ts';
import { readNamedFile } from '../system/files.ts';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** One certificate as DER, or any number as PEM. Gives none if any is damaged. */
export function certificatesIn(source: Buffer | string): X509Certificate[] {
  const blocks = () => source.toString().match(PEM_CERTIFICATE) ?? [source];
  return orUndefined(() => blocks().map((each) => new X509Certificate(each))) ?? [];
}

export function readCertificates(setting: string, path: string): X509Certificate[] {
  const certificates = certificatesIn(readNamedFile(path, `the certificate (${setting})`));
  if (certificates.length === 0)
    throw new UsageError(`${setting}: ${path} must hold certificates as PEM, or one as DER.`);
  return certificates;
}

export function certifies(certificate: X509Certificate, key: KeyObject): boolean {
  // OpenSSL cannot load every certificate's key.
  const matches = () => (key.type === 'private' ? certificate.checkPrivateKey(key) : certificate.publicKey.equals(key));
  return orUndefined(matches) ?? false;
}

/** The certificate that `isOurs` picks, then its issuers in order, as DER. Others are left out. Empty if it picks none. */
export function chainAmong(certificates: X509Certificate[], isOurs: (each: X509Certificate) => boolean): Buffer[] {
  // A renewed certificate often lies beside the old one for the same key.
  const unused = new Set(certificates.toSorted((a, b) => rank(b) - rank(a)));
  const chain: Buffer[] = [];
  let next = [...unused].find(isOurs);
  while (next) {
    const subject = next;
    chain.push(subject.raw);
    unused.delete(subject);
    next = issued(subject, subject) ? undefined : [...unused].find((issuer) => issued(issuer, subject));
  }
  return chain;
}

/** The same for a file that is meant as one chain, where an issuer that did not sign is a mistake. */
export function chainInFile(
  setting: string,
  certificates: X509Certificate[],
  isOurs: (each: X509Certificate) => boolean,
): Buffer[] {
  const chain = chainAmong(certificates, isOurs);
  const last = certificates.find(({ raw }) => chain.at(-1)?.equals(raw));
  if (!last || issued(last, last)) return chain;
  const named = certificates.filter((each) => each.subject === last.issuer && !each.raw.equals(last.raw));
  if (named.length === 0 || named.some((each) => issued(each, last))) return chain;
  const [issuer, subject] = [last.issuer, last.subject].map((name) => name?.replaceAll('\n', ', '));
  throw new UsageError(
    `${setting}: its certificate "${issuer}" did not sign "${subject}". It has the issuer's name, but another key. Replace it with the issuer's certificate.`,
  );
}

function rank({ validFrom, validTo }: X509Certificate): number {
  return Date.parse(validFrom) > Date.now() ? 0 : Date.parse(validTo);
}

function issued(issuer: X509Certificate, subject: X509Certificate): boolean {
  return subject.issuer === issuer.subject && subject.verify(issuer.publicKey);
}

/** The certificates, in DER, that a file of trust anchors holds. */
export function trustedIn(setting: string, path: string | undefined): Buffer[] {
  return path === undefined ? [] : readCertificates(setting, path).map(({ raw }) => raw);
}
