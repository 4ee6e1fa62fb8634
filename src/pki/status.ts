import { BadReply } from './http.ts';
import type { Certificate } from './verify/certificate.ts';
import { type RevocationData, statementsOn } from './verify/revocation.ts';

export interface Issued {
  certificate: Certificate;
  issuer: Certificate;
}

/** An issuer's signed word on a certificate. */
export interface Status {
  isRevoked: boolean;
  kind: 'crls' | 'ocsps';
  proof: Buffer;
  /** Who signed in the issuer's place. */
  delegates: Certificate[];
}

const CLOCK_SKEW = 5 * 60_000;

/** Reads a reply as the verifier will once it is in the file. */
export function isRevokedBy(reply: Partial<RevocationData>, { certificate, issuer }: Issued, madeAt: Date): boolean {
  const statements = statementsOn(certificate, issuer, { certificates: [], crls: [], responses: [], ...reply });
  if (statements.length === 0) throw new BadReply('gave no status for it that its issuer vouches for');
  if (statements.some(({ revokedAt }) => revokedAt)) return true;
  const now = Date.now();
  if (madeAt.getTime() > now + CLOCK_SKEW) throw new BadReply('gave a status that is dated in the future');
  if (statements.every(({ freshUntil }) => freshUntil.getTime() < now - CLOCK_SKEW)) {
    throw new BadReply('gave a status that is out of date');
  }
  return false;
}
