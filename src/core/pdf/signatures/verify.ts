import type { Grounds } from '../../pki/verify/chain.ts';
import { Flaw, orFlaw } from '../../pki/verify/flaw.ts';
import type { Candidates } from '../decrypt/candidates.ts';
import { type OpenPdf, openPdf } from '../decrypt/open.ts';
import type { PdfReader } from '../file/reader.ts';
import type { Source } from '../file/source.ts';
import { checkLaterChanges } from './changes/changes.ts';
import { byteRangeOf, checkCoverage, contentsOf, signedBytes } from './coverage.ts';
import { type SignedField, signedFields } from './fields.ts';
import { checkIntegrity, PADES, TIMESTAMP } from './integrity.ts';
import { levelOf } from './level.ts';
import { certificationOf } from './permissions.ts';
import type { SignatureReport } from './report.ts';
import { Revisions } from './revisions.ts';
import { checkTimestamp, checkTrust, groundsOf, hasSecurityStore, timestampOf } from './trust.ts';

interface VerifyOptions {
  passwords: Candidates;
  /** Certificates in DER. */
  trust: readonly Buffer[];
  now: Date;
  presumesRoot?: Grounds['presumesRoot'];
}

/** What the document timestamps after a signature say of it. */
interface Hindsight {
  /** When it is known to have existed: the time of the next trusted one, or else now. */
  time: Date;
  isTimestamped: boolean;
  isArchived: boolean;
}

/** Each signature costs a pass over the file. */
const MOST_SIGNATURES = 100;

function checkSignature(field: SignedField, revisions: Revisions, grounds: Grounds, later: Hindsight) {
  const described = unverified(revisions.latest, field);
  const { format, kind } = described;
  const purpose = kind === 'timestamp' ? 'timeStamping' : 'signing';

  const coverage = checkCoverage(revisions, field);
  const content = () => signedBytes(revisions.source, coverage);
  const integrity = checkIntegrity(format, contentsOf(field), content, grounds.certificates);
  const ownTimestamp = checkTimestamp(integrity, later.time, grounds);
  const chain = checkTrust(integrity, purpose, ownTimestamp?.proves ?? later.time, grounds);
  const changes = orFlaw(() => checkLaterChanges(revisions, coverage), 'What was added after signing cannot be read.');

  const { cms, intact, weak } = integrity;
  const timestamp = kind === 'timestamp' ? timestampOf(integrity, chain.trusted) : ownTimestamp;
  const coversWholeFile = coverage.end === revisions.source.size;
  const support = {
    isTimestamped: later.isTimestamped || timestamp?.report.intact === true,
    hasSecurityStore: hasSecurityStore(revisions.latest),
    isArchived: later.isArchived,
  };
  const problems = [integrity, ownTimestamp, chain].flatMap((check) => check?.problems ?? []);
  if (changes instanceof Flaw) problems.push(changes.message);
  const report: SignatureReport = {
    ...described,
    signer: cms?.signer.subject ?? null,
    certificateSha256: cms?.signer.sha256 ?? null,
    intact,
    weak,
    coversWholeFile,
    laterChanges: changes instanceof Flaw ? 'forbidden' : coversWholeFile ? 'none' : 'permitted',
    changes: changes instanceof Flaw ? [] : changes,
    trusted: chain.trusted,
    revocation: chain.revocation,
    timestamp: timestamp?.report ?? null,
    level: cms && intact && format === PADES ? levelOf(cms, support, grounds) : null,
    certifies: certificationOf(coverage.revision, coverage.field.signature),
    valid: problems.length === 0,
    problems,
  };
  if (kind !== 'timestamp' || !intact) return { report, hindsight: later };
  const isArchived = later.isArchived || hasSecurityStore(coverage.revision);
  return { report, hindsight: { time: timestamp?.proves ?? later.time, isTimestamped: true, isArchived } };
}

/** Reports on each signature, oldest first. It throws if the file cannot be opened, or its form exceeds a limit. */
export function verifySignatures(source: Source, options: VerifyOptions): SignatureReport[] {
  return verifyOpened(openPdf(source, options.passwords), options);
}

export function verifyOpened(pdf: OpenPdf, { passwords, trust, now, presumesRoot }: VerifyOptions): SignatureReport[] {
  const fields = oldestFirst(pdf.reader, signedFields(pdf.reader));
  if (fields.length === 0) return [];
  const revisions = new Revisions(pdf, passwords);
  const grounds = { ...groundsOf(pdf.reader, trust), presumesRoot };
  const reports: SignatureReport[] = [];
  let later: Hindsight = { time: now, isTimestamped: false, isArchived: false };
  for (const [index, field] of [...fields.entries()].reverse()) {
    const checked =
      index < MOST_SIGNATURES
        ? orFlaw(() => checkSignature(field, revisions, grounds, later))
        : new Flaw(`Only the first ${MOST_SIGNATURES} signatures of a file are checked.`);
    if (checked instanceof Flaw) {
      reports.push({ ...unverified(pdf.reader, field), problems: [checked.message] });
    } else {
      reports.push(checked.report);
      later = checked.hindsight;
    }
  }
  return reports.reverse();
}

function oldestFirst(reader: PdfReader, fields: SignedField[]): SignedField[] {
  const placed = fields.map((field) => {
    const range = orFlaw(() => byteRangeOf(reader, field));
    return { field, end: range instanceof Flaw ? reader.source.size : range.end };
  });
  return placed.sort((one, other) => one.end - other.end).map(({ field }) => field);
}

/** The report of a signature that proves nothing. */
function unverified(reader: PdfReader, { name, signature }: SignedField): SignatureReport {
  const format = orFlaw(() => reader.resolve(signature.get('SubFilter')));
  return {
    field: name,
    kind: format === TIMESTAMP ? 'timestamp' : 'signature',
    format: typeof format === 'string' ? format.slice(0, 64).replace(/[^ -~]/g, '?') : null,
    signer: null,
    certificateSha256: null,
    intact: false,
    weak: false,
    coversWholeFile: false,
    laterChanges: 'forbidden',
    changes: [],
    trusted: false,
    revocation: 'unknown',
    timestamp: null,
    level: null,
    certifies: null,
    valid: false,
    problems: [],
  };
}
