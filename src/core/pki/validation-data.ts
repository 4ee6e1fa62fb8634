import { invalid, JobError } from '../errors.ts';
import type { ValidationData } from './authority.ts';
import { crlUrlsOf, labelOf, ocspUrlsOf } from './certificate.ts';
import { askCrl } from './crl.ts';
import type { Client } from './http.ts';
import { askOcsp } from './ocsp.ts';
import type { Issued, Status } from './status.ts';
import { type Certificate, certificateOf } from './verify/certificate.ts';
import { anchorsIn } from './verify/chain.ts';

const OCSP_NO_CHECK = '1.3.6.1.5.5.7.48.1.5';

export async function collectValidationData(client: Client, given: Buffer[], trust: Buffer[]): Promise<ValidationData> {
  const path = pathOf(given.map(certificateOf), anchorsIn(trust));
  const data: ValidationData = { certificates: path.map(({ signed }) => signed.bytes), crls: [], ocsps: [] };
  for (const [index, certificate] of path.entries()) {
    const issuer = path[index + 1];
    if (!issuer) break;
    const { kind, proof, delegates } = await goodStanding(client, { certificate, issuer }, ocspUrlsOf(certificate));
    data[kind].push(proof);
    for (const delegate of delegates) {
      data.certificates.push(delegate.signed.bytes);
      // RFC 6960 §4.2.2.2.1. A responder cannot vouch for itself.
      if (delegate.extension(OCSP_NO_CHECK) || crlUrlsOf(delegate).length === 0) continue;
      data.crls.push((await goodStanding(client, { certificate: delegate, issuer }, [])).proof);
    }
  }
  return data;
}

/** From the first certificate to a trusted one, or else to a self-signed one above it. */
function pathOf(given: Certificate[], trust: Certificate[]): Certificate[] {
  const path = given.slice(0, 1);
  for (const last of path) {
    if (isAmong(trust, last)) break;
    if (last.isIssuedBy(last)) {
      if (path.length === 1) throw noSource(last);
      break;
    }
    const issuer = [...trust, ...given].find((other) => !isAmong(path, other) && last.isIssuedBy(other));
    if (!issuer) {
      throw invalid(
        `The issuer of the ${labelOf(last)} is missing, and long-term signatures hold the whole chain. ` +
          "Add it to the signer's chain or to the trusted certificates.",
      );
    }
    path.push(issuer);
  }
  return path;
}

const isAmong = (list: Certificate[], { sha256 }: Certificate) => list.some((other) => other.sha256 === sha256);

async function goodStanding(client: Client, issued: Issued, ocspUrls: string[]): Promise<Status> {
  const status = await firstAnswer(client, issued, ocspUrls);
  if (status.isRevoked) {
    throw invalid(
      `The ${labelOf(issued.certificate)} is revoked. Replace the signer or the timestamp authority that relies on it.`,
    );
  }
  return status;
}

/** OCSP goes first: its reply is small, and a list may not be. */
async function firstAnswer(client: Client, issued: Issued, ocspUrls: string[]): Promise<Status> {
  const sources = [
    ...ocspUrls.map((url) => () => askOcsp(client, url, issued)),
    ...crlUrlsOf(issued.certificate).map((url) => () => askCrl(client, url, issued)),
  ];
  let failure = noSource(issued.certificate);
  for (const ask of sources) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof JobError && error.errorClass === 'unavailable')) throw error;
      failure = error;
    }
  }
  throw failure;
}

function noSource(certificate: Certificate): JobError {
  return invalid(
    `The ${labelOf(certificate)} names no revocation list or OCSP responder on HTTP, which B-LT and B-LTA need. ` +
      'Use a certificate that does, or sign at B-T.',
  );
}
