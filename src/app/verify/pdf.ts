import { resolve } from 'node:path';
import pMap from 'p-map';
import { environmentSettings } from '../../adapters/config.ts';
import { openSources, withCandidates } from '../../adapters/secrets/keys.ts';
import type { PasswordOptions } from '../../adapters/secrets/sources.ts';
import { trustedIn } from '../../adapters/signers/chain.ts';
import { Pool } from '../../adapters/threads/pool.ts';
import { messageOf } from '../../core/errors.ts';
import { namesOf, type Only, warnOfUnknown } from '../../core/options.ts';
import type { SignatureReport } from '../../core/pdf/signatures/report.ts';
import { READING } from '../options.ts';

interface VerifyPdfOptions extends PasswordOptions {
  /** A file of the certificates to trust, as PEM or DER. Default: `CHANCERY_TRUST_FILE`. */
  trust?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface PdfVerification {
  file: string;
  /** It has a signature, and every one that it has is valid. */
  verified: boolean;
  reason: string | null;
  /** Oldest first. */
  signatures: SignatureReport[];
}

/** Verifies the signatures inside PDFs. It needs no data directory, fetches nothing and writes nothing. */
export async function verifyPdf<Options extends VerifyPdfOptions>(
  paths: string | readonly string[],
  given?: Only<Options, VerifyPdfOptions>,
): Promise<PdfVerification[]> {
  const options = warnOfUnknown<VerifyPdfOptions>('verifyPdf', given, namesOf<VerifyPdfOptions>()(...READING, 'trust'));
  const settings = environmentSettings();
  const secrets = await openSources(options);
  const { signal = new AbortController().signal } = options;
  const pool = new Pool({ ...settings, trust: trustedIn('--trust', options.trust ?? settings.trustFile) });

  async function check(file: string): Promise<PdfVerification> {
    try {
      const path = resolve(file);
      const input = { path, ...(await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal })) };
      const signatures = await withCandidates(pool, secrets, { input, signal }, (passwords) =>
        pool.run('verifySignatures', { input, passwords }, { bytes: input.size, signal }),
      );
      const problems = new Set(signatures.flatMap((signature) => signature.problems));
      if (!signatures.some(({ kind }) => kind === 'signature')) problems.add('The PDF has no signature.');
      return { file, verified: problems.size === 0, reason: [...problems].join(' ') || null, signatures };
    } catch (error) {
      signal.throwIfAborted();
      return { file, verified: false, reason: messageOf(error), signatures: [] };
    }
  }
  try {
    return await pMap([paths].flat(), check, { concurrency: 2 * settings.threads });
  } finally {
    await pool.close();
  }
}
