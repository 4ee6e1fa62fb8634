import { X509Certificate } from 'node:crypto';
import { Certificate } from 'pkijs';
import { JobError } from '../lifecycle/errors.ts';
import type { ValidationData } from './authority.ts';
import { bytesOf, crlUrlsOf, extensionOf, labelOf, ocspUrlsOf } from './certificate.ts';
import { askCrl } from './crl.ts';
import type { Client } from './http.ts';
import { askOcsp } from './ocsp.ts';
import type { Issued, Status } from './status.ts';

const OCSP_NO_CHECK = '1.3.6.1.5.5.7.48.1.5';

const parse = (der: Buffer) => Certificate.fromBER(new Uint8Array(der));

export async function collectValidationData(client: Client, given: Buffer[], trust: Buffer[]): Promise<ValidationData> {
  const path = pathOf(given, trust);
  const data: ValidationData = { certificates: [...path], crls: [], ocsps: [] };
  const parsed = path.map(parse);
  for (const [index, certificate] of parsed.entries()) {
    const issuer = parsed[index + 1];
    if (!issuer) break;
    const { kind, proof, delegate } = await goodStanding(client, { certificate, issuer }, ocspUrlsOf(certificate));
    data[kind].push(proof);
    if (!delegate) continue;
    data.certificates.push(bytesOf(delegate));
    // RFC 6960 §4.2.2.2.1. A responder cannot vouch for itself.
    if (extensionOf(delegate, OCSP_NO_CHECK) || crlUrlsOf(delegate).length === 0) continue;
    data.crls.push((await goodStanding(client, { certificate: delegate, issuer }, [])).proof);
  }
  return data;
}

/** From the first certificate to a trusted one, or else to a self-signed one above it. */
function pathOf(given: Buffer[], trust: Buffer[]): Buffer[] {
  const candidates = [...trust, ...given].map((der) => new X509Certificate(der));
  const isIssuer = (subject: X509Certificate, issuer: X509Certificate) =>
    subject.checkIssued(issuer) && subject.verify(issuer.publicKey);
  const path = candidates.slice(trust.length, trust.length + 1);
  for (const last of path) {
    if (trust.some((anchor) => anchor.equals(last.raw))) break;
    if (last.subject === last.issuer && last.verify(last.publicKey)) {
      if (path.length === 1) throw noSource(parse(last.raw));
      break;
    }
    const issuer = candidates.find((other) => !path.includes(other) && isIssuer(last, other));
    if (!issuer) {
      throw new JobError(
        'validation_failed',
        `The issuer of the ${labelOf(parse(last.raw))} is missing, and long-term signatures hold the whole chain. ` +
          "Add it to the signer's chain or to the trusted certificates.",
      );
    }
    path.push(issuer);
  }
  return path.map(({ raw }) => raw);
}

async function goodStanding(client: Client, issued: Issued, ocspUrls: string[]): Promise<Status> {
  const status = await firstAnswer(client, issued, ocspUrls);
  if (status.isRevoked) {
    throw new JobError(
      'validation_failed',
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
  return new JobError(
    'validation_failed',
    `The ${labelOf(certificate)} names no revocation list or OCSP responder on HTTP, which B-LT and B-LTA need. ` +
      'Use a certificate that does, or sign at B-T.',
  );
}
