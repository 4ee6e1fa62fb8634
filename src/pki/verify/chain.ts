import { schemeOf, weaknessOf } from './algorithms.ts';
import type { Certificate } from './certificate.ts';
import { type RevocationData, statementsOn } from './revocation.ts';

export interface Question extends RevocationData {
  anchors: readonly Certificate[];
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

/** Whether `data` says how a certificate stands with its issuer, trusted or not. A self-signed one has none. */
export function hasRevocationData(certificate: Certificate, data: RevocationData): boolean {
  if (certificate.isIssuedBy(certificate)) return true;
  const issuer = data.certificates.find((candidate) => certificate.isIssuedBy(candidate));
  return issuer !== undefined && statementsOn(certificate, issuer, data).length > 0;
}

/** Shortest first. */
function* pathsFrom(leaf: Certificate, { anchors, certificates }: Question): Generator<Path> {
  const candidates = [...new Map([...anchors, ...certificates].map((each) => [each.sha256, each])).values()];
  const paths: Path[] = [[leaf]];
  for (const path of paths) {
    const last = path.at(-1) ?? leaf;
    if (anchors.some(({ sha256 }) => sha256 === last.sha256)) {
      yield path;
      continue;
    }
    for (const issuer of candidates) {
      if (paths.length >= MOST_STEPS || path.some(({ sha256 }) => sha256 === issuer.sha256)) continue;
      if (last.isIssuedBy(issuer)) paths.push([...path, issuer]);
    }
  }
}

function checkPath(path: Path, question: Question): Verdict {
  const problems = [...usageProblems(path[0], question)];
  let revocation: Verdict['revocation'] = path.length > 1 ? 'good' : 'unknown';
  for (const [index, certificate] of path.entries()) {
    problems.push(...ownProblems(certificate, question.time));
    if (index > 0) problems.push(...issuerProblems(certificate, path.slice(1, index), index === path.length - 1));
    const issuer = path[index + 1];
    if (!issuer) break;

    const weakness = weaknessOf([schemeOf(certificate.signed.at(1)).hash], issuer.key);
    if (weakness) problems.push(`${named(certificate)} was issued with ${weakness}, which is weak.`);
    const status = statusOf(certificate, issuer, question);
    if (status instanceof Date) {
      problems.push(`${named(certificate)} was revoked on ${status.toISOString()}.`);
      revocation = 'revoked';
    } else if (revocation === 'good') revocation = status;
  }
  return { problems, revocation };
}

function* usageProblems(leaf: Certificate, { purpose }: Question): Generator<string> {
  if (!leaf.allows('digitalSignature') && !leaf.allows('nonRepudiation')) yield `${named(leaf)} is not for signing.`;
  if (purpose === 'timeStamping' && !leaf.isFor(purpose)) yield `${named(leaf)} is not for timestamps.`;
}

function* ownProblems(certificate: Certificate, time: Date): Generator<string> {
  const { notBefore, notAfter, unknownRestriction } = certificate;
  if (time < notBefore) yield `${named(certificate)} is not valid before ${notBefore.toISOString()}.`;
  if (time > notAfter) yield `${named(certificate)} expired on ${notAfter.toISOString()}.`;
  if (unknownRestriction)
    yield `${named(certificate)} has a restriction that is not supported (${unknownRestriction}).`;
}

function* issuerProblems(issuer: Certificate, below: Certificate[], isAnchor: boolean): Generator<string> {
  const isAuthority = issuer.isAuthority || (isAnchor && issuer.isVersion1);
  if (!isAuthority || !issuer.allows('keyCertSign')) yield `${named(issuer)} may not issue certificates.`;
  if (below.filter((authority) => !authority.namesAsIssuer(authority)).length > issuer.pathLength) {
    yield `${named(issuer)} has more authorities below it than it allows.`;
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
