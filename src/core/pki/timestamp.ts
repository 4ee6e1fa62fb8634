import { randomBytes } from 'node:crypto';
import { invalid } from '../errors.ts';
import { Element, TAG } from './ber.ts';
import { DIGESTS, integer, octets, sequence, TRUE, VERSION_1 } from './der.ts';
import { type Client, nameOf } from './http.ts';
import { BadReply } from './pacer.ts';
import { hashOf } from './verify/algorithms.ts';
import { problemsOfChain } from './verify/chain.ts';
import { Flaw, orFlaw } from './verify/flaw.ts';
import { SignedData } from './verify/signed-data.ts';

const WITH_CERTIFICATES = TRUE;
const GRANTED_WITH_CHANGES = 1;
/** RFC 3161 §2.4.2: the bits of PKIFailureInfo for which asking again is of no use. */
const LASTING_FAILURES = {
  0: 'badAlg',
  2: 'badRequest',
  5: 'badDataFormat',
  15: 'unacceptedPolicy',
  16: 'unacceptedExtension',
};

export const authorityAt = (url: string) => ({ service: 'The timestamp authority', url });

/** §2.4.1. */
export function requestTimestamp(client: Client, url: string, digest: Buffer): Promise<Buffer> {
  // The first byte keeps the integer positive and its encoding minimal.
  const nonce = integer(Buffer.concat([Buffer.of(1), randomBytes(8)]));
  const body = sequence(VERSION_1, sequence(DIGESTS.sha256, octets(digest)), nonce, WITH_CERTIFICATES);
  return client({
    ...authorityAt(url),
    post: { type: 'application/timestamp-query', body },
    maxBytes: 2 ** 20,
    read: (reply) => tokenOf(new Element(reply), url, digest, nonce),
  });
}

function tokenOf(reply: Element, url: string, digest: Buffer, nonce: Buffer): Buffer {
  if (reply.at(0).at(0).integer > GRANTED_WITH_CHANGES) throw refusal(reply.at(0), url);
  const token = reply.at(1).bytes;
  const info = orFlaw(() => signedContentOf(token));
  if (info instanceof Flaw) throw new BadReply('sent a token that is not validly signed');
  const imprint = info.at(2);
  if (hashOf(imprint.at(0)) !== 'sha256' || !imprint.at(1).octets.equals(digest)) {
    throw new BadReply('stamped another digest than the one it was sent');
  }
  const afterTime = info.children.slice(5);
  if (!afterTime.some(({ bytes }) => bytes.equals(nonce)))
    throw new BadReply('did not repeat the nonce of the request');
  return token;
}

function signedContentOf(token: Buffer): Element {
  const signed = new SignedData(token, []);
  const content = signed.content ?? Buffer.alloc(0);
  signed.verify(() => [content], 'required');
  return new Element(content);
}

function refusal(status: Element, url: string): Error {
  const bits = status.children.find(({ tag }, index) => index > 0 && tag !== TAG.sequence)?.bits ?? [];
  const isSet = (bit: number) => (bits[bit >> 3] ?? 0) & (0x80 >> (bit & 7));
  const [, failure] = Object.entries(LASTING_FAILURES).find(([bit]) => isSet(Number(bit))) ?? [];
  if (!failure) return new BadReply(`granted no timestamp (status ${status.at(0).integer})`);
  return invalid(
    `${nameOf(authorityAt(url))} refused the request (${failure}). Use one that stamps SHA-256 under its default policy.`,
  );
}

/** Refuses a token that no reader would trust. */
export function checkToken(token: Buffer, url: string, trust: Buffer[]): void {
  const { weakness } = new SignedData(token, []);
  const problems = [
    ...(weakness ? [`Its timestamps rest on ${weakness}, which is weak.`] : []),
    ...problemsOfChain(certificatesOf(token), 'timeStamping', trust),
  ];
  if (problems.length === 0) return;
  const reason = `${nameOf(authorityAt(url))} gives timestamps that do not verify. ${problems.join(' ')}`;
  throw invalid(`${reason} Name another in timestampUrl.`);
}

/** The certificates in a token, the authority's own first. */
export function certificatesOf(token: Buffer): Buffer[] {
  const { signer, certificates } = new SignedData(token, []);
  return [signer, ...certificates].map(({ signed }) => signed.bytes);
}
