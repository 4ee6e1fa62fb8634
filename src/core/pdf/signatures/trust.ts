import { certificateOf } from '../../pki/verify/certificate.ts';
import { anchorsIn, checkChain, type Grounds, type Question, type Verdict } from '../../pki/verify/chain.ts';
import { Flaw, orFlaw, readable } from '../../pki/verify/flaw.ts';
import type { SignedData } from '../../pki/verify/signed-data.ts';
import { isStream, type PdfReader } from '../file/reader.ts';
import { catalogOf } from '../file/structure.ts';
import { LIMITS } from '../limits.ts';
import { asDict, asList, type PdfValue, Ref } from '../syntax/objects.ts';
import { checkIntegrity, type Integrity, TIMESTAMP } from './integrity.ts';
import type { TimestampReport } from './report.ts';

interface Timestamp {
  report: TimestampReport;
  /** The time, if it can be relied on. */
  proves: Date | undefined;
  problems: string[];
}

/** Of each kind in the store. */
const MOST_ENTRIES = 1000;

/** The anchors, and the readable parts of the document security store (ISO 32000-2 §12.8.4.3). */
export function groundsOf(reader: PdfReader, trust: readonly Buffer[]): Grounds {
  const anchors = anchorsIn(trust);
  let room = LIMITS.inflatedBytes;
  const dataOf = (ref: PdfValue) => {
    const object = ref instanceof Ref && room > 0 ? reader.object(ref.number) : undefined;
    const data = object && isStream(object) ? [reader.decoded(object)] : [];
    room -= data[0]?.length ?? 0;
    return data;
  };
  const stored = (key: string) => {
    const refs = orFlaw(() => asList(reader.resolve(securityStoreOf(reader)?.get(key))));
    return refs instanceof Flaw ? [] : readable(refs.slice(0, MOST_ENTRIES), dataOf).flat();
  };
  const certificates = [...readable(stored('Certs'), certificateOf), ...anchors];
  return { anchors, certificates, crls: stored('CRLs'), responses: stored('OCSPs') };
}

export function hasSecurityStore(reader: PdfReader): boolean {
  return orFlaw(() => securityStoreOf(reader)) instanceof Map;
}

function securityStoreOf(reader: PdfReader) {
  return asDict(reader.resolve(catalogOf(reader).get('DSS')));
}

/** Adds what a signature carries itself. */
export function groundsFor(cms: SignedData, grounds: Grounds): Grounds {
  return {
    ...grounds,
    certificates: [...cms.certificates, ...grounds.certificates],
    crls: [...cms.crls, ...grounds.crls],
    responses: [...cms.responses, ...grounds.responses],
  };
}

export function checkTrust({ cms }: Integrity, purpose: Question['purpose'], time: Date, grounds: Grounds) {
  const verdict: Verdict = cms
    ? checkChain(cms.signer, { ...groundsFor(cms, grounds), purpose, time })
    : { problems: [], revocation: 'unknown' };
  return { ...verdict, trusted: cms !== undefined && verdict.problems.length === 0 };
}

/**
 * Checks the timestamp in a signature, which is of the signature's value (RFC 3161 appendix A). Its
 * authority cannot vouch for itself, so it must be valid at `time`, not at the time that it states.
 */
export function checkTimestamp({ cms }: Integrity, time: Date, grounds: Grounds): Timestamp | undefined {
  if (!cms?.timestampToken) return undefined;
  const shared = groundsFor(cms, grounds);
  const token = checkIntegrity(TIMESTAMP, cms.timestampToken, () => [cms.value], shared.certificates);
  const { trusted, problems } = checkTrust(token, 'timeStamping', time, shared);
  return {
    ...timestampOf(token, trusted),
    problems: [...token.problems, ...problems].map((problem) => `In its timestamp: ${problem}`),
  };
}

export function timestampOf({ cms, intact, weak, time }: Integrity, isAuthorityTrusted: boolean): Timestamp {
  const trusted = intact && !weak && isAuthorityTrusted;
  return {
    report: { time: time?.toISOString() ?? null, authority: cms?.signer.subject ?? null, intact, trusted },
    proves: trusted ? time : undefined,
    problems: [],
  };
}
