import type { Element } from './ber.ts';
import type { Certificate } from './verify/certificate.ts';

const OCSP_ACCESS = '1.3.6.1.5.5.7.48.1';
const AUTHORITY_ACCESS = '1.3.6.1.5.5.7.1.1';
const DISTRIBUTION_POINTS = '2.5.29.31';
/** The tag of that kind of GeneralName. */
const URI = 0x86;

const membersOf = (certificate: Certificate, id: string) => certificate.extension(id)?.children ?? [];

/** RFC 5280 §4.2.2.1. */
export function ocspUrlsOf(certificate: Certificate): string[] {
  const responders = membersOf(certificate, AUTHORITY_ACCESS).filter((access) => access.at(0).oid === OCSP_ACCESS);
  return httpUrls(responders.map((access) => access.at(1)));
}

/** §4.2.1.13. A list for some reasons only, or from another issuer, does not settle the status. */
export function crlUrlsOf(certificate: Certificate): string[] {
  return membersOf(certificate, DISTRIBUTION_POINTS).flatMap((point) =>
    point.tagged(1) || point.tagged(2) ? [] : urlsOfPoint(point),
  );
}

/** The full names of a distribution point, as a certificate or the list itself gives it. */
export const urlsOfPoint = (point: Element) => httpUrls(point.tagged(0)?.tagged(0)?.children ?? []);

function httpUrls(names: Element[]): string[] {
  const uris = names.filter(({ tag }) => tag === URI).map(({ content }) => content.toString('latin1'));
  return uris.filter((uri) => /^https?:\/\//i.test(uri));
}

/** For messages. A serial number finds a certificate without naming a person. */
export const labelOf = ({ serial }: Certificate) => `certificate with serial number ${serial.toString('hex')}`;
