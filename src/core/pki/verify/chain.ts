import { schemeOf, weaknessOf } from './algorithms.ts';
import { type Certificate, certificateOf } from './certificate.ts';
import { Flaw, orFlaw, readable } from './flaw.ts';
import { meetsNameConstraints } from './names.ts';
import { meetsPolicyConstraints } from './policies.ts';
import { type RevocationData, statementsOn } from './revocation.ts';

/** All that a certificate is judged by. Nothing is ever fetched. */
export interface Grounds extends RevocationData {
  anchors: readonly Certificate[];
  /** Also trusts the root above a chain, present or not. A signer cannot know whom its readers trust. */
  presumesRoot?: boolean | undefined;
}

export interface Question extends Grounds {
  purpose: 'signing' | 'timeStamping';
  time: Date;
}

export interface Verdict {
  /** Empty if the certificate is trusted. */
  problems: string[];
  /** `good` if every certificate below the anchor has a fresh statement in its favour. */
  revocation: 'good' | 'revoked' | 'unknown';
}

/** A certificate, then its issuer, and so on. */
type Path = [Certificate, ...Certificate[]];

/** Bounds the search among certificates that were made to issue each other. */
const MOST_STEPS = 100;

/** Validates a path from `leaf` to an anchor (RFC 5280 §6.1). One sound path is enough. */
export function checkChain(leaf: Certificate, question: Question): Verdict {
  let first: Verdict | undefined;
  for (const path of pathsFrom(leaf, question)) {
    const verdict = checkPath(path, question);
    if (verdict.problems.length === 0) return verdict;
    first ??= verdict;
  }
  const problem = `${named(leaf)} does not lead to a trusted certificate.`;
  return first ?? { problems: [problem], revocation: 'unknown' };
}

const parsedAnchors = new WeakMap<readonly Buffer[], Certificate[]>();

/** The readable ones. A bundle of roots may outgrow the cache of certificates, and every signature needs it. */
export function anchorsIn(trust: readonly Buffer[]): Certificate[] {
  const anchors = parsedAnchors.get(trust) ?? readable(trust, certificateOf);
  parsedAnchors.set(trust, anchors);
  return anchors;
}

/** Why no reader would trust the first of these certificates now, even one who trusts its root. */
export function problemsOfChain(chain: Buffer[], purpose: Question['purpose'], trust: Buffer[]): string[] {
  const verdict = orFlaw(() => {
    const [certificates, anchors] = [chain.map(certificateOf), anchorsIn(trust)];
    const grounds = { anchors, presumesRoot: true, certificates, crls: [], responses: [] };
    return checkChain(certificates[0] as Certificate, { ...grounds, purpose, time: new Date() });
  }, 'A certificate cannot be read.');
  return verdict instanceof Flaw ? [verdict.message] : verdict.problems;
}

/** Whether `data` says how a certificate stands with its issuer, trusted or not. A self-signed one has none. */
export function hasRevocationData(certificate: Certificate, data: RevocationData): boolean {
  if (certificate.isIssuedBy(certificate)) return true;
  const issuer = data.certificates.find((candidate) => certificate.isIssuedBy(candidate));
  return issuer !== undefined && statementsOn(certificate, issuer, data).length > 0;
}

/** Shortest first. */
function* pathsFrom(leaf: Certificate, question: Question): Generator<Path> {
  const { anchors, certificates, presumesRoot } = question;
  const candidates = [...new Map([...anchors, ...certificates].map((each) => [each.sha256, each])).values()];
  const paths: Path[] = [[leaf]];
  for (const path of paths) {
    const last = path.at(-1) ?? leaf;
    if (isAnchor(last, question)) {
      yield path;
      continue;
    }
    for (const issuer of candidates) {
      if (paths.length >= MOST_STEPS || path.some(({ sha256 }) => sha256 === issuer.sha256)) continue;
      if (last.isIssuedBy(issuer)) paths.push([...path, issuer]);
    }
    if (presumesRoot && !candidates.some((issuer) => last.isIssuedBy(issuer))) yield path;
  }
}

function isAnchor(certificate: Certificate, { anchors, presumesRoot }: Grounds): boolean {
  if (anchors.some(({ sha256 }) => sha256 === certificate.sha256)) return true;
  return presumesRoot === true && certificate.isIssuedBy(certificate);
}

function checkPath(path: Path, question: Question): Verdict {
  const issued = path.filter((certificate) => !isAnchor(certificate, question));
  const problems = [...usageProblems(path, question)];
  if (!meetsPolicyConstraints(issued.toReversed())) {
    problems.push(`${named(path[0])} has no certificate policy that its authorities allow.`);
  }
  for (const [index, certificate] of path.entries()) {
    problems.push(...ownProblems(certificate, question.time));
    if (index > 0) problems.push(...issuerProblems(certificate, path.slice(0, index), index === issued.length));
  }

  let revocation: Verdict['revocation'] = path.length > 1 ? 'good' : 'unknown';
  for (const [index, certificate] of issued.entries()) {
    const issuer = path[index + 1];
    const weakness = weaknessOf([schemeOf(certificate.signed.at(1)).hash], issuer?.key);
    if (weakness) problems.push(`${named(certificate)} was issued with ${weakness}, which is weak.`);
    if (!issuer) break;
    const status = statusOf(certificate, issuer, question);
    if (status instanceof Date) {
      problems.push(`${named(certificate)} was revoked on ${status.toISOString()}.`);
      revocation = 'revoked';
    } else if (revocation === 'good') revocation = status;
  }
  return { problems, revocation };
}

/** As in OpenSSL and NSS, an authority's extended key usage also binds what it issues. */
function* usageProblems([leaf, ...authorities]: Path, { purpose }: Question): Generator<string> {
  if (!leaf.allows('digitalSignature') && !leaf.allows('nonRepudiation')) yield `${named(leaf)} is not for signing.`;
  if (purpose === 'timeStamping' && !leaf.isFor(purpose)) yield `${named(leaf)} is not for timestamps.`;
  for (const certificate of purpose === 'signing' ? [leaf, ...authorities] : authorities) {
    if (certificate.isForDocuments || (purpose === 'timeStamping' && certificate.isFor(purpose))) continue;
    yield `${named(certificate)} has an extended key usage that is not for signing documents.`;
  }
}

function* ownProblems(certificate: Certificate, time: Date): Generator<string> {
  const { notBefore, notAfter, unknownRestriction } = certificate;
  if (time < notBefore) yield `${named(certificate)} is not valid before ${notBefore.toISOString()}.`;
  if (time > notAfter) yield `${named(certificate)} expired on ${notAfter.toISOString()}.`;
  if (unknownRestriction)
    yield `${named(certificate)} has a restriction that is not supported (${unknownRestriction}).`;
}

function* issuerProblems(issuer: Certificate, below: Certificate[], isTrusted: boolean): Generator<string> {
  const isAuthority = issuer.isAuthority || (isTrusted && issuer.isVersion1);
  if (!isAuthority || !issuer.allows('keyCertSign')) yield `${named(issuer)} may not issue certificates.`;
  // §6.1.3 b and §6.1.4 l: an authority's certificate for its own new key is exempt from both.
  const bound = below.filter((certificate, index) => index === 0 || !certificate.namesAsIssuer(certificate));
  if (bound.length - 1 > issuer.pathLength) yield `${named(issuer)} has more authorities below it than it allows.`;
  for (const certificate of bound.filter((each) => !meetsNameConstraints(each, issuer))) {
    yield `${named(certificate)} has a name that the name constraints of "${issuer.subject}" do not allow.`;
  }
}

/** A date is when it was revoked. A revocation after the time in question does not count. */
function statusOf(certificate: Certificate, issuer: Certificate, question: Question): Date | 'good' | 'unknown' {
  const statements = statementsOn(certificate, issuer, question);
  const revoked = statements.find(({ revokedAt }) => revokedAt && revokedAt <= question.time);
  return revoked?.revokedAt ?? (statements.some(({ freshUntil }) => freshUntil >= question.time) ? 'good' : 'unknown');
}

function named({ subject }: Certificate): string {
  return `The certificate "${subject}"`;
}
