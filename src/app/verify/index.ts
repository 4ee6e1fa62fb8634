import type { Only } from '../../core/options.ts';
import type { LogVerification } from '../../features/audit/verdict.ts';
import * as log from '../../features/audit/verify-export.ts';
import { checked, type VerifyLogOptions, type VerifyPdfOptions } from '../options.ts';
import * as evidence from './evidence.ts';
import * as pdf from './pdf.ts';

// What the library checks without a data directory.

/** Checks evidence files, receipts, or folders of them, against a public key. */
export function verify<Options extends evidence.VerifyOptions>(
  paths: string | readonly string[],
  options: Only<Options, evidence.VerifyOptions>,
): Promise<evidence.Verification[]> {
  return evidence.verify(paths, checked('verify', options));
}

/** Checks the signatures in PDFs. */
export function verifyPdf<Options extends VerifyPdfOptions>(
  paths: string | readonly string[],
  options?: Only<Options, VerifyPdfOptions>,
): Promise<pdf.PdfVerification[]> {
  return pdf.verifyPdf(paths, checked('verifyPdf', options));
}

/** Checks an export of the audit log against a public key. */
export function verifyLog<Options extends VerifyLogOptions>(
  path: string,
  options: Only<Options, VerifyLogOptions>,
): Promise<LogVerification> {
  return log.verifyLog(path, checked('verifyLog', options));
}
