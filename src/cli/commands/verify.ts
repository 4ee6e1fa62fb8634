import { statSync } from 'node:fs';
import { type SignatureReport, UsageError, type VerifyOptions, verify, verifyPdf } from '../../index.ts';
import { filesUnder } from '../../system/files.ts';
import { interruptibly } from '../session.ts';
import { counted, print, printJson, STATUS, say } from '../terminal.ts';

type Flags = Partial<VerifyOptions> & { trust?: string; json?: boolean };

const PDF = /\.pdf$/i;

export function verifyCommand(paths: string[], { json, key, trust, ...options }: Flags): Promise<void> {
  // Without --key, whatever is not JSON is taken for a PDF, or a folder of them.
  const isPdf = (path: string) =>
    PDF.test(path) || (key === undefined && trust !== undefined && !/\.json$/i.test(path));
  const evidence = paths.filter((path) => !isPdf(path));
  const pdfs = paths.filter(isPdf).flatMap(pdfsIn);
  if (evidence.length > 0 && key === undefined) throw new UsageError('Evidence needs --key, and a PDF needs --trust.');
  if (evidence.length === 0 && (key ?? options.file ?? options.input) !== undefined) {
    throw new UsageError(
      '--key, --file and --input are for evidence. Name the evidence, and give the PDF with --file.',
    );
  }
  if (trust !== undefined && pdfs.length === 0) throw new UsageError('--trust is for PDFs, and none was named.');

  return interruptibly(async (signal) => {
    const results = [
      ...(key === undefined ? [] : await verify(evidence, { ...options, key, signal })),
      ...(await verifyPdf(pdfs, { ...options, trust, signal })),
    ];
    for (const result of results) {
      const verdict = result.verified ? 'verified' : `NOT VERIFIED. ${result.reason}`;
      if (json) printJson(result);
      else if ('evidence' in result) print(`${result.evidence}: ${verdict}`);
      else for (const line of [`${result.file}: ${verdict}`, ...result.signatures.map(describe)]) print(line);
    }
    const good = results.filter(({ verified }) => verified).length;
    if (results.length > 1) say(`${good} of ${counted(results.length, 'file')} verified.`);
    if (good < results.length) process.exitCode = STATUS.failed;
  });
}

function pdfsIn(path: string): string[] {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? [...filesUnder(path, PDF)] : [path];
}

function describe(report: SignatureReport): string {
  const { field, kind, signer, level, intact, trusted, timestamp, laterChanges, changes, certifies } = report;
  const later = {
    none: 'covers the whole file',
    permitted: `later: ${changes.join(', ')}`,
    forbidden: 'CHANGED since',
  };
  const facts = [
    level,
    certifies && 'certifying',
    intact ? 'intact' : 'BROKEN',
    trusted ? 'trusted' : 'NOT TRUSTED',
    timestamp?.time && `timestamped ${timestamp.time}`,
    intact && later[laterChanges].replaceAll('_', ' '),
  ];
  return `    ${field}: ${kind} by ${signer ?? 'an unknown signer'}; ${facts.filter(Boolean).join('; ')}`;
}
