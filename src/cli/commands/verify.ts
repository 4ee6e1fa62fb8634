import type { Command } from 'commander';
import { UsageError } from '../../core/errors.ts';
import type { SignatureReport, Verification, VerifyOptions } from '../../index.ts';
import { type GlobalFlags, interruptibly, ownFlags, withPasswords } from '../session.ts';
import { counted, printResult, STATUS, say } from '../terminal.ts';
import { describeBundle } from './bundle.ts';

type Flags = GlobalFlags & Partial<Omit<VerifyOptions, 'decryptor'>> & { trust?: string };

const PDF = /\.pdf$/i;

export function addVerify(chancery: Command): void {
  withPasswords(chancery.command('verify'))
    .description('check evidence against a public key, or the signatures in a PDF; needs no data directory')
    .argument('<file...>', 'evidence files, receipts, bundles or signed PDFs, or folders of evidence or PDFs')
    .option('--key <file>', 'for evidence: the public key, from "chancery keys export"')
    .option('--trust <file>', 'for PDFs: the certificates to trust, as from "chancery keys certificate"')
    .option('--file <path>', 'the result that the evidence should attest, or a folder of them')
    .option('--input <path>', 'the encrypted original to derive the result from again, or a folder or list of them')
    .option('--json', 'print one line of JSON a file')
    .action(verifyPaths);
}

async function verifyPaths(paths: string[], flags: Flags): Promise<void> {
  const { verify, verifyPdf } = await import('../../index.ts');
  const { filesUnder, statIfThere } = await import('../../adapters/system/files.ts');
  const isFolder = (path: string) => statIfThere(path)?.isDirectory() === true;
  const { key, trust, file, input, ...passwords } = ownFlags(flags);
  // A folder is searched for evidence if there is a key, and for PDFs if there is none, or a --trust too.
  const evidence =
    key === undefined ? paths.filter(needsKey) : paths.filter((path) => isFolder(path) || !PDF.test(path));
  const searched = paths.filter((path) =>
    isFolder(path) ? key === undefined || trust !== undefined : !evidence.includes(path),
  );
  const pdfs = searched.flatMap((path) => (isFolder(path) ? [...filesUnder(path, PDF)] : [path]));
  if (evidence.length + pdfs.length === 0)
    throw new UsageError('No PDF was found in what you named. Evidence needs --key.');
  if (evidence.length > 0 && key === undefined) throw new UsageError('Evidence needs --key, and a PDF needs --trust.');
  if (evidence.length === 0 && (key ?? file ?? input) !== undefined) {
    throw new UsageError(
      '--key, --file and --input are for evidence. Name the evidence, and give the PDF with --file.',
    );
  }
  if (trust !== undefined && pdfs.length === 0) throw new UsageError('--trust is for PDFs, and none was named.');

  return interruptibly(async (signal) => {
    const results = [
      ...(key === undefined ? [] : await verify(evidence, { ...passwords, key, file, input, signal })),
      ...(await verifyPdf(pdfs, { ...passwords, trust, signal })),
    ];
    for (const result of results) {
      const verdict = result.verified ? 'verified' : `NOT VERIFIED. ${result.reason}`;
      if ('evidence' in result) {
        const jobs = result.bundle ? await describeBundle(result.bundle) : [];
        printResult(flags, result, `${result.evidence}: ${verdict}${standingOf(result)}`, ...jobs);
      } else printResult(flags, result, `${result.file}: ${verdict}`, ...result.signatures.map(describe));
    }
    const good = results.filter(({ verified }) => verified).length;
    if (results.length > 1) say(`${good} of ${counted(results.length, 'file')} verified.`);
    if (good < results.length) process.exitCode = STATUS.failed;
  });
}

const standingOf = ({ withdrawn, supersededBy }: Verification) =>
  `${withdrawn ? ', but WITHDRAWN' : ''}${supersededBy ? `, superseded by job ${supersededBy}` : ''}`;

const needsKey = (path: string) => /\.(json|zip)$/i.test(path);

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
