import { hash } from 'node:crypto';
import { Element } from './ber.ts';
import { labelOf } from './certificate.ts';
import { integer, NULL, octets, oid, sequence } from './der.ts';
import type { Client } from './http.ts';
import { BadReply } from './pacer.ts';
import { type Issued, type Status, standingIn } from './status.ts';
import { isSignedBy } from './verify/algorithms.ts';
import { certificateOf } from './verify/certificate.ts';
import { readable } from './verify/flaw.ts';

const SHA_1 = sequence(oid('1.3.14.3.2.26'), NULL);

const sha1 = (bytes: Buffer) => octets(hash('sha1', bytes, 'buffer'));

/** As RFC 5019 §2.1 has it: SHA-1 identifies the certificate, and there is no nonce, since replies are made ahead. */
export function askOcsp(client: Client, url: string, issued: Issued): Promise<Status> {
  const { certificate, issuer } = issued;
  const id = sequence(SHA_1, sha1(certificate.issuerName), sha1(issuer.keyBits), integer(certificate.serial));
  const requestList = sequence(sequence(id));
  return client({
    service: `The OCSP responder for the ${labelOf(certificate)}`,
    url,
    post: { type: 'application/ocsp-request', body: sequence(sequence(requestList)) },
    maxBytes: 2 ** 20,
    read: (reply) => statusIn(new Element(reply), issued),
    freshUntil: (status) => status.freshUntil,
  });
}

/** RFC 6960 §4.2.1. */
function statusIn(response: Element, issued: Issued): Status {
  const code = response.at(0).integer;
  if (code !== 0) throw new BadReply(`gave no status (code ${code})`);
  const basic = new Element(response.at(1).at(0).at(1).octets);
  const body = basic.at(0);
  const producedAt = body.at(body.tagged(0) ? 2 : 1).time;
  const standing = standingIn({ responses: [response.bytes] }, issued, producedAt);
  const enclosed = readable(basic.tagged(0)?.at(0).children ?? [], ({ bytes }) => certificateOf(bytes));
  const delegates = enclosed.filter((one) => isSignedBy(basic, one.key) && !one.key.equals(issued.issuer.key));
  return { kind: 'ocsps', proof: response.bytes, ...standing, delegates };
}
