import { hash } from 'node:crypto';
import type { Authority, ValidationData } from '../../pki/authority.ts';
import { certificatesOf } from '../../pki/timestamp.ts';
import type { PreparedTimestamp } from './append.ts';
import { container } from './cms.ts';
import { fillHole } from './hole.ts';
import type { Level } from './level.ts';
import type { Prepared } from './prepare.ts';

/** `chain` and `level` are those that the signature was prepared with. */
interface Completion {
  chain: Buffer[];
  level: Level;
  authority: Authority;
  /** These two run the functions of `append.ts` on the file and `tail`, wherever the caller has the file. */
  appendValidationData(tail: Buffer, data: ValidationData): Promise<Buffer>;
  prepareTimestamp(tail: Buffer): Promise<PreparedTimestamp>;
}

/** Puts `signature` into a copy of the prepared update, and raises it level by level. Gives all that follows the file. */
export async function completeSignature(
  prepared: Prepared,
  signature: Buffer,
  completion: Completion,
): Promise<Buffer> {
  const { chain, level, authority } = completion;
  const token = level === 'B-B' ? undefined : await authority.timestamp(hash('sha256', signature, 'buffer'));
  const signed = Buffer.from(prepared.tail);
  fillHole(signed, prepared.hole, container(chain, prepared.toSign, signature, token));
  if (!token || level === 'B-T') return signed;

  const data = await validationDataFor(authority, chain, token);
  const longTerm = Buffer.concat([signed, await completion.appendValidationData(signed, data)]);
  if (level === 'B-LT') return longTerm;

  const { update, hole, digest } = await completion.prepareTimestamp(longTerm);
  fillHole(update, hole, await authority.timestamp(digest));
  return Buffer.concat([longTerm, update]);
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
