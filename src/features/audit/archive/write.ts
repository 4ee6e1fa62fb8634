import type { Readable } from 'node:stream';
import type { Job } from '../../../adapters/database/schema.ts';
import type { BatchRow } from '../../../adapters/database/service-schema.ts';
import { type Member, streamZip } from '../../../adapters/system/zip-stream.ts';
import type { BatchDocument } from '../../../core/api/resources.ts';
import { envelopeOf, envelopeText } from '../../../core/evidence/envelope.ts';
import { writeCsv } from '../../../core/sheets/write.ts';
import type { Caller } from '../../../engine/caller.ts';
import type { Context } from '../../../engine/context.ts';
import { decryptDetails, signsPdfs } from '../../../engine/details.ts';
import { getJob } from '../../../engine/queries/jobs.ts';
import { findSigned } from '../../../engine/sign-once.ts';
import { loadOutputs, readArtifact } from '../../../engine/signing/outputs.ts';
import { listBatchDocuments } from '../../batches/progress.ts';
import { recordMember } from '../bundle/job.ts';
import { type FindAccess, recordReads } from '../bundle/write.ts';
import { pathMaker } from './paths.ts';

export interface ArchiveSummary {
  documents: number;
  /** The documents whose evidence is in the zip. */
  signed: number;
  pdfs: number;
}

const PAGE = 100;
const COLUMNS = ['name', 'state', 'errorClass', 'reason', 'jobId', 'resultSha256', 'members', 'note'];

/** A batch as one zip. Each read is recorded before its bytes leave. `summary` is whole once the zip has been read. */
export function openArchive(
  context: Context,
  caller: Caller,
  batch: BatchRow,
  findAccess: FindAccess,
): { chunks: Readable; summary: ArchiveSummary } {
  const summary = { documents: 0, signed: 0, pdfs: 0 };
  const pathFor = pathMaker();
  const readJob = (id: string) => context.store.read((db) => getJob(db, id));

  async function* contents(): AsyncGenerator<Member> {
    // One buffer a page takes less memory than its cells do.
    const report = [Buffer.from(writeCsv([COLUMNS]))];
    for (let from = 0; from < batch.size; from += PAGE) {
      const documents = await listBatchDocuments(context, batch, from, PAGE);
      const ids = new Set(documents.filter(isReleased).map(({ jobId }) => jobId));
      const readable = await recordReads(context, caller, await Promise.all([...ids].map(readJob)), findAccess);
      const rows: string[][] = [];
      for (const document of documents) {
        const { name, jobId, resultSha256 } = document;
        const stem = name.replace(/\.(pdf|json)$/i, '') || jobId;
        // The job is read again, since it may have been erased while those before it were sent.
        const { members, notes } = isReleased(document)
          ? await gather(context, await readJob(jobId), stem, pathFor, readable.has(jobId))
          : { members: [], notes: [] };
        yield* members;
        const names = members.map((member) => member.name);
        summary.documents++;
        summary.signed += Number(names.some((path) => path.endsWith('.json')));
        summary.pdfs += names.filter((path) => path.endsWith('.pdf')).length;
        const cells = [name, ...standingOf(document), jobId, resultSha256, names.join(' | '), notes.join(' ')];
        rows.push(cells.map((cell) => cell ?? ''));
      }
      report.push(Buffer.from(writeCsv(rows).replace(/^\ufeff/, '')));
    }
    yield { name: 'report.csv', size: report.reduce((sum, { length }) => sum + length, 0), chunks: report };
  }
  return { chunks: streamZip(contents(), new Date(context.clock.now())), summary };
}

/** The state, error class and reason, with what has become of the document since its job ended. */
function standingOf({ state, errorClass, reason, reachedSince, withdrawnAt }: BatchDocument): (string | null)[] {
  if (withdrawnAt !== null) return ['withdrawn', null, null];
  return reachedSince ? ['delivered', null, 'A message failed, and was sent again.'] : [state, errorClass, reason];
}

const isReleased = ({ resultSha256, state }: BatchDocument) => resultSha256 !== null && state !== 'committed';

/** One job's members, and what its row of the report should add. No document is read yet. */
async function gather(context: Context, job: Job, stem: string, pathFor: (name: string) => string, mayRead: boolean) {
  const signed = await findSigned(context, job);
  const evidence = signed && envelopeText(envelopeOf(signed));
  const outputs = mayRead ? await loadOutputs(context, job) : undefined;
  const members: Member[] = [];
  const addEvidence = (path: string) => evidence && members.push(recordMember(`${path}.evidence.json`, evidence));
  if (!outputs) addEvidence(pathFor(stem));
  else
    for (const file of outputs.files) {
      const path = pathFor(outputs.files.length > 1 ? `${stem}/${file.name.replace(/\.pdf$/i, '')}` : stem);
      const size = file.length + file.tail.length;
      members.push({ name: `${path}.pdf`, size, chunks: readArtifact(context, job, outputs, file) });
      addEvidence(path);
    }
  const absence = mayRead ? 'Its PDFs have been deleted.' : 'This role gets PDFs only by a grant.';
  const notes = [
    !outputs && (signsPdfs(job) ? absence : 'It was sealed without keeping a PDF.'),
    !evidence && 'Its evidence has expired.',
    job.withdrawnAt !== null &&
      `Withdrawn: ${decryptDetails(context.keyring, job).withdrawalReason ?? 'no reason is kept.'}`,
    job.supersededBy && `Job ${job.supersededBy} corrects it.`,
  ];
  return { members, notes: notes.filter(Boolean) };
}
