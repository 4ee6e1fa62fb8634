import { Element } from '../ber.ts';
import { type Content, digestOf, hashOf, weaknessOf } from './algorithms.ts';
import { Flaw } from './flaw.ts';
import { ALTERED, type SignedData } from './signed-data.ts';

const TST_INFO = '1.2.840.113549.1.9.16.1.4';

/** Throws a flaw unless `token` is an RFC 3161 timestamp of `content`. Whether to trust its signer is left open. */
export function verifyToken(token: SignedData, content: Content): { time: Date; weakness: string | undefined } {
  const encoded = token.content;
  if (token.contentType !== TST_INFO || !encoded) throw new Flaw('The token is not an RFC 3161 timestamp.');
  token.verify(() => [encoded], 'required');
  const info = new Element(encoded);
  const hash = hashOf(info.at(2).at(0));
  if (!info.at(2).at(1).octets.equals(digestOf(hash, content()))) throw new Flaw(ALTERED);
  return { time: info.at(4).time, weakness: token.weakness ?? weaknessOf([hash]) };
}
