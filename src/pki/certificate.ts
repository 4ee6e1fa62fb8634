import { type Certificate, CRLDistributionPoints, ExtKeyUsage, type GeneralName, InfoAccess } from 'pkijs';

const OCSP_ACCESS = '1.3.6.1.5.5.7.48.1';
const URI = 6;

export const bytesOf = (value: { toSchema(): { toBER(): ArrayBuffer } }) => Buffer.from(value.toSchema().toBER());

export const extensionOf = ({ extensions }: Certificate, id: string) => extensions?.find(({ extnID }) => extnID === id);

export function hasPurpose(certificate: Certificate, purpose: string): boolean {
  const usage = extensionOf(certificate, '2.5.29.37')?.parsedValue;
  return usage instanceof ExtKeyUsage && usage.keyPurposes.includes(purpose);
}

/** RFC 5280 §4.2.2.1. */
export function ocspUrlsOf(certificate: Certificate): string[] {
  const access = extensionOf(certificate, '1.3.6.1.5.5.7.1.1')?.parsedValue;
  if (!(access instanceof InfoAccess)) return [];
  const responders = access.accessDescriptions.filter(({ accessMethod }) => accessMethod === OCSP_ACCESS);
  return httpUrls(responders.map(({ accessLocation }) => accessLocation));
}

/** §4.2.1.13. A list for some reasons only, or from another issuer, does not settle the status. */
export function crlUrlsOf(certificate: Certificate): string[] {
  const points = extensionOf(certificate, '2.5.29.31')?.parsedValue;
  if (!(points instanceof CRLDistributionPoints)) return [];
  return points.distributionPoints.flatMap(({ distributionPoint: names, reasons, cRLIssuer }) =>
    Array.isArray(names) && !reasons && !cRLIssuer ? httpUrls(names) : [],
  );
}

function httpUrls(names: GeneralName[]): string[] {
  return names.filter(({ type, value }) => type === URI && /^https?:\/\//i.test(value)).map(({ value }) => value);
}

/** For messages. A serial number finds a certificate without naming a person. */
export function labelOf({ serialNumber }: Certificate): string {
  return `certificate with serial number ${Buffer.from(serialNumber.valueBlock.valueHexView).toString('hex')}`;
}
