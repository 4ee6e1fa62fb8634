import { hash } from 'node:crypto';
import { closeSync, constants, lstatSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Job } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import { codeOf, type Failure } from '../../core/errors.ts';
import { envelopeOf, envelopeText } from '../../core/evidence/envelope.ts';
import { decryptReason, deletedError, signsPdfs } from '../../engine/details.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { findSigned } from '../../engine/sign-once.ts';
import { artifactsIn, loadOutputs, lossesAndWarningsOf } from '../../engine/signing/outputs.ts';
import { earlierEvidenceName } from '../../features/audit/files.ts';
import { wereReached } from '../../features/delivery/status.ts';
import type { JobResult } from './options.ts';
import type { Item, Run } from './run.ts';

const { O_WRONLY, O_CREAT, O_NOFOLLOW } = constants;
const SENT_AGAIN = 'A required message failed, and has since been sent again.';

/** Writes a finished task's evidence, and says what became of it. */
export async function report(run: Run, item: Item): Promise<JobResult> {
  const { task, job, conflict } = item;
  const unwritten =
    job.resultSha256 !== null && job.state !== 'committed' && !conflict ? await exportEvidence(run, item) : undefined;
  const reachedSince = !conflict && (await wasReachedSince(run, job));
  const failure = item.failure ?? unwritten ?? (reachedSince && run.out !== undefined ? notExported(job) : undefined);
  const advice = job.state === 'parked' ? ` Once that is mended, run "chancery jobs redrive ${job.id}".` : '';
  const recorded = job.reason === null ? null : decryptReason(run.context.keyring, job) + advice;
  const outputs =
    job.resultSha256 === null || conflict ? undefined : (item.outputs ?? (await loadOutputs(run.context, job)));
  const { losses, warnings } = lossesAndWarningsOf(outputs ?? { facts: null });
  // A plain seal keeps no document, so it has lost none.
  const isGone = isDeleted(job, 'artifacts') && job.resultSha256 !== null && signsPdfs(job);
  const fates = [
    ...(job.withdrawnAt !== null && !conflict ? [`Job ${job.id} was withdrawn.`] : []),
    ...(isGone && !conflict && !failure ? [deletedError(job).message] : []),
  ];
  for (const fate of fates) run.notice(`${task.label ?? task.file}: ${fate}`);
  for (const warning of warnings) run.notice(`${task.file}: ${warning}`);
  return {
    file: task.file,
    jobId: conflict ? null : job.id,
    state: conflict ? 'rejected' : job.state,
    errorClass: failure?.errorClass ?? job.errorClass,
    reason: failure?.reason ?? (reachedSince ? SENT_AGAIN : recorded),
    inputSha256: (conflict ?? job).inputSha256,
    resultSha256: conflict ? null : job.resultSha256,
    replayed: !conflict && job.resultSha256 !== null && !run.signedHere.has(job.id),
    ...(reachedSince && { reachedSince }),
    ...(outputs && { outputs: artifactsIn(outputs.files) }),
    ...(losses.length > 0 && { losses }),
    ...(warnings.length + fates.length > 0 && { warnings: [...fates, ...warnings] }),
  } as JobResult;
}

async function wasReachedSince({ context }: Run, { id, errorClass, withdrawnAt }: Job): Promise<boolean> {
  if (errorClass !== 'delivery_failed' || withdrawnAt !== null) return false;
  return wereReached(await context.store.read((db) => select(db, 'deliveries', { jobId: id }))) === true;
}

const notExported = ({ id }: Job): Failure => ({
  errorClass: 'export_failed',
  reason: `${SENT_AGAIN} The job stays rejected, so --out gets nothing. "chancery links create ${id}" leads to its PDFs.`,
});

async function exportEvidence({ evidence, context }: Run, { task, job, signed }: Item): Promise<Failure | undefined> {
  if (evidence === undefined) return undefined;
  const recorded = signed ?? (await findSigned(context, job));
  if (!recorded)
    return { errorClass: 'export_failed', reason: 'The job was signed, and its evidence has since expired.' };
  try {
    const [stem, text] = [join(evidence, task.name), envelopeText(envelopeOf(recorded))];
    if (keepEarlier(stem, text)) replaceFile(`${stem}.evidence.json`, text, job.id);
    return undefined;
  } catch (error) {
    const reason = `The job is signed, but its evidence could not be written to --evidence (${codeOf(error)}).`;
    return { errorClass: 'export_failed', reason };
  }
}

/** Other evidence under the same name, as of a contract before its amendment, gets a name of its own. Gives whether `text` is new. */
function keepEarlier(stem: string, text: string): boolean {
  const path = `${stem}.evidence.json`;
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return true;
  const earlier = readFileSync(path);
  if (earlier.toString() === text) return false;
  const digest = hash('sha256', earlier);
  replaceFile(earlierEvidenceName(stem, digest), earlier, digest.slice(0, 32));
  return true;
}

/** The temporary file's name is the same on every run, so the next one takes up what a crash left. */
function replaceFile(path: string, text: string | Buffer, jobId: string): void {
  const tempFile = join(dirname(path), `.${jobId}-${hash('sha256', basename(path)).slice(0, 8)}.tmp`);
  mkdirSync(dirname(path), { recursive: true });
  const fd = openSync(tempFile, O_WRONLY | O_CREAT | O_NOFOLLOW);
  try {
    writeFileSync(fd, text);
  } finally {
    closeSync(fd);
  }
  try {
    renameSync(tempFile, path);
  } catch (error) {
    // Another run has just renamed the same temporary file, with the same text.
    if (codeOf(error) !== 'ENOENT') throw error;
  }
}
