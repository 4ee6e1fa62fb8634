import { digestOf, type Fingerprint, withVaulted } from '../../adapters/threads/input.ts';
import { stands, trust } from '../../adapters/threads/signatures.ts';
import type { VaultFile } from '../../adapters/vault/file.ts';
import { asBuffer } from '../../core/bytes.ts';
import { invalid } from '../../core/errors.ts';
import { followedBy, type Source } from '../../core/pdf/file/source.ts';
import { appendValidationData, type PreparedTimestamp, prepareTimestamp } from '../../core/pdf/pades/append.ts';
import type { Level } from '../../core/pdf/pades/level.ts';
import { verifySignatures } from '../../core/pdf/signatures/verify.ts';
import type { ValidationData } from '../../core/pki/authority.ts';

/** A PDF in the vault, without the updates that sign it. */
export interface Body {
  object: VaultFile;
  offset: number;
  length: number;
  password?: string | undefined;
}

export interface Signed {
  body: Body;
  tail: Uint8Array;
}

function withSigned<T>({ body, tail }: Signed, use: (whole: Source, unsigned: Source) => T): T {
  return withVaulted(body.object, body.offset, body.length, (source) =>
    use(followedBy(source, asBuffer(tail)), source),
  );
}

export function addValidationData({ data, ...file }: Signed & { data: ValidationData }): Buffer {
  const [certificates = [], crls = [], ocsps = []] = [data.certificates, data.crls, data.ocsps].map((items) =>
    items.map(asBuffer),
  );
  return withSigned(file, (pdf) =>
    appendValidationData({ pdf, password: file.body.password, certificates, crls, ocsps }),
  );
}

export function addTimestamp(file: Signed): PreparedTimestamp {
  return withSigned(file, (pdf) => prepareTimestamp({ pdf, password: file.body.password }));
}

export interface Expected {
  name: string;
  level: Level;
  certificateSha256: string;
}

/**
 * Verifies what was added as `verify` does for a reader who trusts the roots of the signer and the timestamps, and
 * that it spoiled no earlier signature.
 */
export function checkSigned({ expected, ...file }: Signed & { expected: Expected }): Fingerprint {
  const { name, level, certificateSha256 } = expected;
  const passwords = file.body.password === undefined ? [] : [file.body.password];
  const options = { passwords, trust, now: new Date(), presumesRoot: true };
  return withSigned(file, (whole, unsigned) => {
    const reports = verifySignatures(whole, options);
    const count = level === 'B-LTA' ? 2 : 1;
    const earlier = reports.length > count ? verifySignatures(unsigned, options) : [];
    const added = reports.filter(({ field }) => !earlier.some((before) => before.field === field));
    const [ours] = added;
    const problems = new Set(added.flatMap(({ problems }) => problems));
    const isAsOrdered = added.length === count && ours?.certificateSha256 === certificateSha256 && ours.level === level;
    if (!isAsOrdered || problems.size > 0) {
      throw invalid(
        [`The signature of ${name} does not verify at ${level}, so it was not kept.`, ...problems].join(' '),
      );
    }
    const fallen = reports.filter((report) => !stands(report)).map(({ field }) => field);
    if (earlier.some((before) => stands(before) && fallen.includes(before.field))) {
      throw invalid(
        `Signing ${name} this way would invalidate the signature that it has. Sign it without an appearance.`,
      );
    }
    return { sha256: digestOf(whole), size: whole.size };
  });
}
