import { readCertificates } from './chain.ts';

/** The certificates, in DER, that a file of trust anchors holds. */
export function trustedIn(setting: string, path: string | undefined): Buffer[] {
  return path === undefined ? [] : readCertificates(setting, path).map(({ raw }) => raw);
}
