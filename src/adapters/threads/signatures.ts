import { workerData } from 'node:worker_threads';
import { asBuffer } from '../../core/bytes.ts';
import type { SupplierSignature } from '../../core/evidence/statement.ts';
import type { Candidates } from '../../core/pdf/decrypt/candidates.ts';
import type { OpenPdf } from '../../core/pdf/decrypt/open.ts';
import type { SignatureReport } from '../../core/pdf/signatures/report.ts';
import { verifyOpened } from '../../core/pdf/signatures/verify.ts';

export function reportsOn(pdf: OpenPdf, passwords: Candidates): SignatureReport[] {
  return verifyOpened(pdf, { passwords, trust, now: new Date() });
}

export const stands = ({ intact, laterChanges }: SignatureReport) => intact && laterChanges !== 'forbidden';

/** What the evidence records of an input's own signatures: each verdict and certificate's digest, but no name. */
export function signaturesOf(pdf: OpenPdf, passwords: Candidates): { signatures?: SupplierSignature[] } {
  const signatures = reportsOn(pdf, passwords).map(
    ({ kind, certificateSha256, intact, coversWholeFile, laterChanges, trusted, valid }) => ({
      kind,
      certificateSha256,
      intact,
      coversWholeFile,
      laterChanges,
      trusted,
      valid,
    }),
  );
  return signatures.length > 0 ? { signatures } : {};
}

/** The certificates of `trustFile`, which the pool gives each thread. */
export const trust: Buffer[] = workerData?.trust?.map(asBuffer) ?? [];
