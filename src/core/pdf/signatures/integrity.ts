import { type Content, digestOf } from '../../pki/verify/algorithms.ts';
import type { Certificate } from '../../pki/verify/certificate.ts';
import { Flaw, orFlaw } from '../../pki/verify/flaw.ts';
import { ALTERED, SignedData } from '../../pki/verify/signed-data.ts';
import { verifyToken } from '../../pki/verify/token.ts';

export const PADES = 'ETSI.CAdES.detached';
export const TIMESTAMP = 'ETSI.RFC3161';

export interface Integrity {
  /** Absent if it cannot be read. */
  cms?: SignedData;
  intact: boolean;
  weak: boolean;
  /** What an intact timestamp says. */
  time?: Date;
  problems: string[];
}

type Check = (cms: SignedData, content: Content) => { weakness: string | undefined; time?: Date };

/** By /SubFilter (ISO 32000-2 §12.8.3 and §12.8.5). Each throws a flaw unless `content` is what was signed. */
const FORMATS = new Map<string | null, Check>([
  [PADES, detached('required')],
  ['adbe.pkcs7.detached', detached('optional')],
  ['adbe.pkcs7.sha1', enclosedDigest],
  [TIMESTAMP, verifyToken],
]);

export function checkIntegrity(
  format: string | null,
  value: Buffer,
  content: Content,
  known: readonly Certificate[],
): Integrity {
  const broken = (problem: string) => ({ intact: false, weak: false, problems: [problem] });
  const check = FORMATS.get(format);
  if (!check) return broken(`The signature's format (${format ?? 'none is given'}) is not supported.`);
  const cms = orFlaw(() => new SignedData(value, known));
  if (cms instanceof Flaw) return broken(cms.message);
  const result = orFlaw(() => check(cms, content));
  if (result instanceof Flaw) return { cms, ...broken(result.message) };
  const { weakness, time } = result;
  const problems = weakness ? [`The signature rests on ${weakness}, which is weak.`] : [];
  return { cms, intact: true, weak: weakness !== undefined, time, problems };
}

function detached(binding: 'required' | 'optional'): Check {
  return (cms, content) => {
    if (cms.content?.length) throw new Flaw('The signature is of data inside it, not of the document.');
    cms.verify(content, binding);
    return { weakness: cms.weakness };
  };
}

function enclosedDigest(cms: SignedData, content: Content) {
  const digest = digestOf('sha1', content());
  if (!cms.content?.equals(digest)) throw new Flaw(ALTERED);
  cms.verify(() => [digest], 'optional');
  return { weakness: 'SHA-1' };
}
