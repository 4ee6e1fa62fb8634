import { filesUnder, statIfThere } from '../../adapters/system/files.ts';
import { type SignatureReport, UsageError, type VerifyOptions, verify, verifyPdf } from '../../index.ts';
import { type GlobalFlags, interruptibly, ownFlags } from '../session.ts';
import { counted, print, printJson, STATUS, say } from '../terminal.ts';

type Flags = GlobalFlags & Partial<Omit<VerifyOptions, 'decryptor'>> & { trust?: string; json?: boolean };

const PDF = /\.pdf$/i;

export function verifyCommand(paths: string[], flags: Flags): Promise<void> {
  const { key, trust, file, input, ...passwords } = ownFlags(flags);
  // A folder is searched for evidence if there is a key, and for PDFs if there is none, or a --trust too.
  const evidence = key === undefined ? paths.filter(isJson) : paths.filter((path) => isFolder(path) || !PDF.test(path));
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
      if (flags.json) printJson(result);
      else if ('evidence' in result) print(`${result.evidence}: ${verdict}`);
      else for (const line of [`${result.file}: ${verdict}`, ...result.signatures.map(describe)]) print(line);
    }
    const good = results.filter(({ verified }) => verified).length;
    if (results.length > 1) say(`${good} of ${counted(results.length, 'file')} verified.`);
    if (good < results.length) process.exitCode = STATUS.failed;
  });
}

const isFolder = (path: string) => statIfThere(path)?.isDirectory() === true;
const isJson = (path: string) => /\.json$/i.test(path);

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
