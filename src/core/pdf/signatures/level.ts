import { type Grounds, hasRevocationData } from '../../pki/verify/chain.ts';
import type { SignedData } from '../../pki/verify/signed-data.ts';
import type { SignatureReport } from './report.ts';
import { groundsFor } from './trust.ts';

/** What the file holds for a signature besides the signature itself. */
interface Support {
  isTimestamped: boolean;
  hasSecurityStore: boolean;
  /** A later document timestamp covers a security store. */
  isArchived: boolean;
}

/** ETSI EN 319 142-1 §6.3. */
export function levelOf(cms: SignedData, support: Support, grounds: Grounds): SignatureReport['level'] {
  if (!support.isTimestamped) return 'B-B';
  if (!support.hasSecurityStore || !hasRevocationData(cms.signer, groundsFor(cms, grounds))) return 'B-T';
  return support.isArchived ? 'B-LTA' : 'B-LT';
}
