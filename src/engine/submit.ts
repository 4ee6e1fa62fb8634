import type { Author } from '../adapters/database/events.ts';
import type { Job } from '../adapters/database/schema.ts';
import { update } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import type { Failure } from '../core/errors.ts';
import { mendBatches } from './batches.ts';
import type { Context } from './context.ts';
import { decryptDetails, decryptSpec, unwrapKey } from './details.ts';
import { rejectJob } from './outcomes.ts';
import { type Candidate, digestContent, type UploadedSubmission } from './prepare.ts';
import { acceptJobs, getJob, isDeleted } from './queries/jobs.ts';
import { keepInputs } from './queries/objects.ts';
import { addSecrets, encryptUpload } from './request.ts';
import { addTerms, listTerms, type Term } from './terms.ts';

export type Submitted = { job: Job } & ({ outcome: 'accepted' | 'replayed' } | { outcome: 'conflict'; reason: string });

export const NEEDS_PROGRAM =
  'The unfinished job was submitted with --exec. Run it with --exec again, or end it with "chancery jobs reject".';

const OUTDATED: Failure = {
  errorClass: 'input_changed',
  reason: 'The file or its options changed after it was accepted, and a new job has taken its place.',
};

/**
 * The one way in. Gives each candidate a job: its own, or the one that has its business key already.
 * With `resubmit`, a job that was rejected without a signature gives up its key.
 */
export async function submit(
  context: Context,
  tx: Transaction,
  candidates: Candidate[],
  author: Author,
  resubmit = false,
) {
  const jobs = candidates.map(({ job }) => job);
  const holders = await acceptJobs(tx, jobs, author, resubmit);
  const results: Submitted[] = [];
  for (const candidate of candidates) {
    const holder = holders.get(candidate.job.keyDigest) ?? candidate.job;
    const settle = holder.id === candidate.job.id ? keep : compare;
    const result = await settle(context, tx, candidate, holder, author);
    if (result.outcome !== 'conflict') await index(context, tx, candidate, result, author);
    results.push(result);
  }
  return results;
}

type Settle = (context: Context, tx: Transaction, candidate: Candidate, job: Job, author: Author) => Promise<Submitted>;

const keep: Settle = async (context, tx, { submission, failure }, job, author) => {
  if (submission.upload) {
    await keepInputs(tx, job.id, submission.inputs);
    await mendBatches(context, tx, job);
  }
  const rejected = failure && job.state === 'accepted' && (await rejectJob(tx, context.keyring, job, failure, author));
  return { job: rejected || job, outcome: 'accepted' };
};

const compare: Settle = async (context, tx, candidate, holder, author) => {
  const { submission } = candidate;
  const reason = findConflict(context, candidate, holder);
  if (!reason) {
    tx.counted.push([holder.tenant, 'duplicates', 'business_key']);
    return { job: await replay(context, tx, candidate, holder), outcome: 'replayed' };
  }
  // An unsigned job for this very file is no conflict, only out of date.
  const path = !submission.upload && isOpenToInputs(holder) && submission.path;
  const isOutdated = path && decryptDetails(context.keyring, holder).path === path;
  if (isOutdated && (await rejectJob(tx, context.keyring, holder, OUTDATED, author)))
    return (await submit(context, tx, [candidate], author, true))[0] as Submitted;
  await submission.upload?.discardIn(tx);
  return { job: holder, outcome: 'conflict', reason };
};

/** A replay can add subjects to its job. A new job that names none has those of the job that it corrects or repeats. */
async function index(
  context: Context,
  tx: Transaction,
  { terms }: Candidate,
  { job, outcome }: Submitted,
  author: Author,
) {
  if (isDeleted(job, 'artifacts')) return;
  const isSubject = ({ role }: Term) => role === 'subject';
  const earlier = outcome === 'accepted' && !terms.some(isSubject) && (job.supersedes ?? job.previousJobId);
  const wanted = outcome === 'accepted' ? terms : terms.filter(isSubject);
  const added = await addTerms(
    tx,
    job,
    earlier ? [...wanted, ...(await listTerms(tx.db, earlier, 'subject'))] : wanted,
  );
  if (added.some(isSubject)) await context.hooks.extendHolds(context, tx, job, added.filter(isSubject), author);
}

export function findConflict(context: Context, { submission, job }: Candidate, holder: Job): string | undefined {
  const { kind, request, upload } = submission;
  const hasSameInputs = holder.kind === job.kind && holder.inputSha256 === job.inputSha256 && job.inputSha256 !== null;
  const isHeld = (content: object) => digestContent(context, job.tenant, content) === holder.contentDigest;
  const isSame =
    hasSameInputs &&
    (holder.contentDigest === job.contentDigest || kind.equivalents?.(context, request, holder).some(isHeld));
  if (!isSame) return kind.explainConflict(holder, hasSameInputs);
  if (job.supersedes && !holder.supersedes)
    return `Job ${holder.id} has this document, and supersedes none. Give the correction a new key.`;
  return upload && holder.needsProgram && isOpenToInputs(holder) ? NEEDS_PROGRAM : undefined;
}

export const isOpenToInputs = ({ resultSha256, finishedAt }: Job) => resultSha256 === null && finishedAt === null;

/** A job that is not signed yet takes from a repeated upload what it lacks: the files, or further passwords. */
export async function replay(context: Context, tx: Transaction, candidate: Candidate, holder: Job): Promise<Job> {
  const { submission } = candidate;
  if (!submission.upload) return holder;
  const job = await getJob(tx.db, holder.id);
  const lacksFiles = isOpenToInputs(job) && job.request === null;
  if (lacksFiles) {
    // An original that a command kept is under the key that the upload's is about to replace.
    await update(tx.db, 'objects', { state: 'discarded' }, { jobId: job.id, role: 'input', state: 'kept' });
    await keepInputs(tx, job.id, submission.inputs);
  } else await submission.upload.discardIn(tx);
  if (!isOpenToInputs(job)) return job;

  const changes = lacksFiles
    ? { ...takeUpload(context, job, submission), memoryBytes: Math.max(job.memoryBytes, candidate.job.memoryBytes) }
    : addSecrets(unwrapKey(context.keyring, job, 'workingKey'), job, submission);
  if (!changes) return job;
  await update(tx.db, 'jobs', changes, { id: job.id });
  const changed = { ...job, ...changes };
  if (lacksFiles && job.state === 'accepted') tx.moved.push(changed);
  return changed;
}

/** The files are encrypted already, so their key becomes the job's working key. */
function takeUpload({ keyring }: Context, job: Job, submission: UploadedSubmission) {
  const key = keyring.newJobKey(job.id, submission.upload.key);
  const spec = decryptSpec(keyring, job);
  const order = spec ? key.encrypt(JSON.stringify(spec)) : null;
  return { workingKey: key.wrapped, order, ...encryptUpload(key, submission) };
}
