import type { SignatureChoice } from '../../core/api/submission.ts';
import { invalid } from '../../core/errors.ts';
import { LEVELS, type Level } from '../../core/pdf/pades/level.ts';
import { policyOf } from '../../core/settings/settings.ts';
import type { Context } from '../context.ts';

export interface SignatureSpec extends SignatureChoice {
  signer: string;
  level: Level;
}

/** Fills in the defaults, and holds the choice against the tenant's policy. */
export function resolveSignature(
  { settings, signers }: Context,
  tenant: string,
  choice: SignatureChoice,
): SignatureSpec {
  const required = policyOf(settings, tenant).require;
  const suffices = (level: Level) => LEVELS.indexOf(level) >= LEVELS.indexOf(required.level ?? 'B-B');
  const {
    signer = required.signer ?? signers.defaultName,
    level = suffices(settings.signatureLevel) ? settings.signatureLevel : (required.level ?? 'B-B'),
  } = choice;
  if (required.signer && signer !== required.signer)
    throw invalid(`The policy requires the signer "${required.signer}". Use it.`);
  if (!signers.names.includes(signer)) throw invalid(`There is no signer named "${signer}". Configure it in signers.`);
  if (!suffices(level))
    throw invalid(`The policy requires the level ${required.level} or higher, not ${level}. Raise it.`);
  if (level !== 'B-B' && !settings.timestampUrl)
    throw invalid(`The level ${level} needs a timestamp authority. Set timestampUrl.`);
  return { ...choice, signer, level };
}
