import { Element, TAG } from '../ber.ts';
import { digestOf, hashOf, isSignedBy } from './algorithms.ts';
import { type Certificate, certificateOf, extensionsOf } from './certificate.ts';
import { readable } from './flaw.ts';

/** Revocation lists and OCSP responses as they were found: anyone may have put them there. */
export interface RevocationData {
  certificates: readonly Certificate[];
  crls: readonly Buffer[];
  responses: readonly Buffer[];
}

/** What an issuer said of a certificate. */
interface Statement {
  revokedAt: Date | undefined;
  /** Until when it may be relied on. */
  freshUntil: Date;
}

const DELTA_LIST = '2.5.29.27';
const REASON = '2.5.29.21';
const REMOVE_FROM_CRL = 8;

/** Every statement about `certificate` that its issuer, or a responder that the issuer appointed, has signed. */
export function statementsOn(certificate: Certificate, issuer: Certificate, data: RevocationData): Statement[] {
  return [
    ...readable(data.crls, (der) => fromList(new Element(der), certificate, issuer)),
    ...readable(data.responses, (der) => fromResponse(new Element(der), certificate, issuer, data)),
  ].flat();
}

/** RFC 5280 §5.1. */
function fromList(list: Element, certificate: Certificate, issuer: Certificate): Statement[] {
  const body = list.at(0);
  const [, name, thisUpdate, ...rest] = body.children.slice(body.at(0).tag === TAG.integer ? 1 : 0);
  if (!thisUpdate || !name?.bytes.equals(certificate.issuerName)) return [];
  if (!issuer.allows('cRLSign') || !isSignedBy(list, issuer.key)) return [];
  const entries = rest.find(({ tag }) => tag === TAG.sequence)?.children ?? [];
  const entry = entries.find(({ content }) => new Element(content).content.equals(certificate.serial));
  const reason = extensionsOf(entry?.children[2]).get(REASON)?.value;
  const isRevoked = entry !== undefined && !(reason && new Element(reason).integer === REMOVE_FROM_CRL);
  if (!isRevoked && extensionsOf(body.tagged(0)?.at(0)).has(DELTA_LIST)) return [];
  const nextUpdate = rest.find(({ tag }) => tag < TAG.sequence);
  return [{ revokedAt: isRevoked ? entry.at(1).time : undefined, freshUntil: (nextUpdate ?? thisUpdate).time }];
}

/** RFC 6960 §4.2.1. */
function fromResponse(response: Element, certificate: Certificate, issuer: Certificate, data: RevocationData) {
  const basic = new Element(response.at(1).at(0).at(1).octets);
  const body = basic.at(0);
  const first = body.tagged(0) ? 1 : 0;
  const answers = body.at(first + 2).children.filter((answer) => isAbout(answer.at(0), certificate, issuer));
  if (answers.length === 0) return [];

  const enclosed = readable(basic.tagged(0)?.at(0).children ?? [], ({ bytes }) => certificateOf(bytes));
  const producedAt = body.at(first + 1).time;
  const responders = [...enclosed, ...data.certificates].filter(
    (responder) => responder.isFor('ocspSigning') && responder.isValidAt(producedAt) && responder.isIssuedBy(issuer),
  );
  return [issuer, ...responders].some(({ key }) => isSignedBy(basic, key)) ? answers.flatMap(fromAnswer) : [];
}

function isAbout(id: Element, { serial, issuerName }: Certificate, issuer: Certificate): boolean {
  const isDigestOf = (bytes: Buffer, digest: Element) => digestOf(hashOf(id.at(0)), [bytes]).equals(digest.octets);
  return id.at(3).content.equals(serial) && isDigestOf(issuerName, id.at(1)) && isDigestOf(issuer.keyBits, id.at(2));
}

function fromAnswer(answer: Element): Statement[] {
  const status = answer.at(1);
  if (status === answer.tagged(2)) return [];
  const revokedAt = status === answer.tagged(1) ? status.at(0).time : undefined;
  return [{ revokedAt, freshUntil: (answer.tagged(0, 3)?.at(0) ?? answer.at(2)).time }];
}
