import type { Certificate } from 'pkijs';
import { BadReply } from './http.ts';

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
  delegate?: Certificate;
}

const CLOCK_SKEW = 5 * 60_000;

export function checkCurrent(thisUpdate: Date, nextUpdate: Date | undefined): void {
  const now = Date.now();
  if (thisUpdate.getTime() > now + CLOCK_SKEW) throw new BadReply('gave a status that is dated in the future');
  if (nextUpdate && nextUpdate.getTime() < now) throw new BadReply('gave a status that is out of date');
}
