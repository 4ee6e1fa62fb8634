import { BadReply } from './pacer.ts';
import type { Certificate } from './verify/certificate.ts';
import { type RevocationData, statementsOn } from './verify/revocation.ts';

export interface Issued {
  certificate: Certificate;
  issuer: Certificate;
}

/** An issuer's signed word on a certificate. */
export interface Status {
  isRevoked: boolean;
  freshUntil: Date;
  kind: 'crls' | 'ocsps';
  proof: Buffer;
  /** Who signed in the issuer's place. */
  delegates: Certificate[];
}

const CLOCK_SKEW = 5 * 60_000;

/** Reads a reply as the verifier will once it is in the file. */
export function standingIn(reply: Partial<RevocationData>, { certificate, issuer }: Issued, madeAt: Date) {
  const statements = statementsOn(certificate, issuer, { certificates: [], crls: [], responses: [], ...reply });
  if (statements.length === 0) throw new BadReply('gave no status for it that its issuer vouches for');
  const freshUntil = new Date(Math.max(...statements.map(({ freshUntil }) => freshUntil.getTime())));
  if (statements.some(({ revokedAt }) => revokedAt)) return { isRevoked: true, freshUntil };
  const now = Date.now();
  if (madeAt.getTime() > now + CLOCK_SKEW) throw new BadReply('gave a status that is dated in the future');
  if (freshUntil.getTime() < now - CLOCK_SKEW) throw new BadReply('gave a status that is out of date');
  return { isRevoked: false, freshUntil };
}
