import { Element, TAG } from './ber.ts';
import { crlUrlsOf, labelOf, urlsOfPoint } from './certificate.ts';
import type { Client } from './http.ts';
import { BadReply } from './pacer.ts';
import { type Issued, type Status, standingIn } from './status.ts';
import { type Certificate, extensionsOf } from './verify/certificate.ts';

const ISSUING_POINT = '2.5.29.28';

export function askCrl(client: Client, url: string, issued: Issued): Promise<Status> {
  return client({
    service: `The revocation list server for the ${labelOf(issued.certificate)}`,
    url,
    maxBytes: 16 * 2 ** 20,
    read: (reply) => statusIn(new Element(fromPem(reply)), issued),
    freshUntil: (status) => status.freshUntil,
  });
}

/** RFC 5280 §4.2.1.13 asks for DER, but some issuers publish PEM. */
function fromPem(reply: Buffer): Buffer {
  if (reply[0] === TAG.sequence) return reply;
  return Buffer.from(/-----BEGIN X509 CRL-----([^-]*)/.exec(reply.toString('latin1'))?.[1] ?? '', 'base64');
}

/** §5.1. */
function statusIn(list: Element, issued: Issued): Status {
  const body = list.at(0);
  const thisUpdate = body.at(body.at(0).tag === TAG.integer ? 3 : 2).time;
  const standing = standingIn({ crls: [list.bytes] }, issued, thisUpdate);
  const scope = extensionsOf(body.tagged(0)?.at(0)).get(ISSUING_POINT);
  if (scope && !covers(new Element(scope.value), issued.certificate)) {
    throw new BadReply('sent a list that does not cover it');
  }
  return { kind: 'crls', proof: list.bytes, ...standing, delegates: [] };
}

/** §5.2.5: an issuer also signs lists for a share of its certificates, or of the reasons to revoke them. */
function covers(scope: Element, certificate: Certificate): boolean {
  const isNamed = !scope.tagged(0) || urlsOfPoint(scope).some((url) => crlUrlsOf(certificate).includes(url));
  const isForOtherKind = scope.tagged(certificate.isAuthority ? 1 : 2);
  const isForSomeReasons = scope.tagged(3);
  return isNamed && !isForOtherKind && !isForSomeReasons;
}
