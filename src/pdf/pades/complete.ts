import { hash } from 'node:crypto';
import type { Authority, ValidationData } from '../../pki/authority.ts';
import { certificatesOf } from '../../pki/timestamp.ts';
import type { PreparedTimestamp, SignedPdf } from './append.ts';
import { container } from './cms.ts';
import { fillHole } from './hole.ts';
import type { Level } from './level.ts';
import type { Prepared } from './prepare.ts';

/** The functions of `append.ts`, wherever the caller runs them. */
export interface Offload {
  appendValidationData(task: SignedPdf & ValidationData): Promise<Buffer>;
  prepareTimestamp(task: SignedPdf): Promise<PreparedTimestamp>;
}

/** `chain`, `level` and `password` are those that the signature was prepared with. */
export interface Completion {
  chain: Buffer[];
  level: Level;
  password?: string;
  authority: Authority;
  offload: Offload;
}

/** Puts `signature` into a copy of the prepared file, and raises it level by level. */
export async function completeSignature(
  prepared: Prepared,
  signature: Buffer,
  { chain, level, password, authority, offload }: Completion,
): Promise<Buffer> {
  const token = level === 'B-B' ? undefined : await authority.timestamp(hash('sha256', signature, 'buffer'));
  const signed = Buffer.allocUnsafeSlow(prepared.bytes.length);
  signed.set(prepared.bytes);
  fillHole(signed, prepared.hole, container(chain, prepared.toSign, signature, token));
  if (!token || level === 'B-T') return signed;

  const data = await validationDataFor(authority, chain, token);
  const longTerm = await offload.appendValidationData({ pdf: signed, password, ...data });
  if (level === 'B-LT') return longTerm;

  const { bytes, hole, digest } = await offload.prepareTimestamp({ pdf: longTerm, password });
  fillHole(bytes, hole, await authority.timestamp(digest));
  return bytes;
}

async function validationDataFor(authority: Authority, chain: Buffer[], token: Buffer): Promise<ValidationData> {
  const ofSigner = await authority.validationData(chain);
  // A token may leave out an issuer that it shares with the signer.
  const ofToken = await authority.validationData([...certificatesOf(token), ...chain]);
  return {
    certificates: [...ofSigner.certificates, ...ofToken.certificates],
    crls: [...ofSigner.crls, ...ofToken.crls],
    ocsps: [...ofSigner.ocsps, ...ofToken.ocsps],
  };
}
