import type { Job } from '../adapters/database/schema.ts';
import type { Abortable } from '../core/abort.ts';
import type { Original } from '../core/api/resources.ts';
import type { Failure } from '../core/errors.ts';
import { type Envelope, envelopeOf } from '../core/evidence/envelope.ts';
import type { Receipt } from '../core/evidence/receipt.ts';
import { Refusal } from '../core/refusal.ts';
import { type State, TRANSITIONS } from '../core/states.ts';
import { authorOf, type Caller, localCaller } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { type JobRef, lookUpJob, searchFor } from '../engine/lookup.ts';
import { rejectJob } from '../engine/outcomes.ts';
import { advance, getJob, jobsAfter } from '../engine/queries/jobs.ts';
import { findSigned } from '../engine/sign-once.ts';
import { termOf } from '../engine/terms.ts';
import type { BundleSummary } from '../features/audit/bundle/contents.ts';
import type { BundleRef } from '../features/audit/bundle/select.ts';
import { makeCertificate, makeReceipt } from '../features/audit/receipt.ts';
import { indexOldJobs } from '../features/delivery/indexing.ts';
import { listDeliveries } from '../features/delivery/queries.ts';
import { wereReached, whereReached } from '../features/delivery/status.ts';
import { withdraw } from '../features/delivery/withdraw.ts';
import type { ListedJob } from './history.ts';
import { history, type JobHistory, type JobSummary, summarise } from './history.ts';
import { checked } from './options.ts';
import type { OriginalOptions, ResultOptions, Target } from './save.ts';

interface ListFilter {
  state?: State | undefined;
  reached?: boolean | undefined;
  subject?: string | undefined;
  /** A key or a whole part of one, a reference, an address, a subject, a digest, or the end of an id. */
  search?: string | undefined;
}

export interface Jobs {
  /** Oldest first. */
  list(filter?: ListFilter): AsyncIterable<ListedJob>;
  /** Of several jobs under one key or for one file, the one that holds the key, or else the newest. */
  show(ref: JobRef): Promise<JobHistory>;
  /** Queues a parked job again. */
  redrive(ref: JobRef): Promise<JobSummary>;
  /** Ends a job that has no signature. Its worker, if it has one, stops and purges. */
  reject(ref: JobRef, reason?: string): Promise<JobSummary>;
  /** Stops its waiting messages, ends its links, and refuses further deliveries. Its signature stays. */
  withdraw(ref: JobRef, reason: string): Promise<JobSummary>;
  evidence(ref: JobRef): Promise<Envelope>;
  /** Its evidence and events, with the proof that they are in the log. */
  receipt(ref: JobRef): Promise<Receipt>;
  /** The receipt as a PDF of one page. */
  certificate(ref: JobRef): Promise<Buffer>;
  /** Its inputs, and whether each is kept. */
  originals(ref: JobRef): Promise<Original[]>;
  /** Writes a kept or uploaded original, as it arrived. */
  original(ref: JobRef, to: Target, options?: OriginalOptions): Promise<Saved>;
  /** Writes a seal's PDF. If it kept none, that is derived from its original and checked against the signed digest. */
  result(ref: JobRef, to: Target, options?: ResultOptions): Promise<Saved>;
  /** Writes one zip for an auditor, of a job or a subject, with all earlier and later versions. */
  bundle(ref: BundleRef, to: Target, options?: Abortable): Promise<BundleSummary>;
}

interface Saved {
  jobId: string;
  sha256: string;
  size: number;
}

const PAGE = 500;

export function jobOperations(context: Context, caller = localCaller(context)): Jobs {
  const { store } = context;
  const lookUp = (ref: JobRef) => lookUpJob(context, caller, ref);
  return {
    async *list(filter = {}) {
      const { state, reached } = checked('jobs.list', filter);
      const found = await prepareSearch(context, caller.tenant, filter);
      for (let after: string | undefined = ''; after !== undefined; ) {
        const from: string = after;
        const page = await store.read((db) =>
          jobsAfter(db, { tenant: caller.tenant, ...found, state, also: whereReached(reached) }, from, PAGE),
        );
        const ids = page.map(({ id }) => id);
        const deliveries = ids.length > 0 ? await store.read((db) => listDeliveries(db, ids)) : [];
        for (const job of page)
          yield {
            ...summarise(context, job),
            reached: wereReached(deliveries.filter(({ jobId }) => jobId === job.id)),
          };
        after = page.at(-1)?.id;
      }
    },

    show: async (ref) => history(context, await lookUp(ref)),

    async redrive(ref) {
      const { id, keyDigest } = await lookUp(ref);
      const job = await store.write(
        async (tx) => {
          const current = await getJob(tx.db, id);
          if (current.state !== 'parked') return current;
          const author = authorOf(context, caller);
          const patch = { unknownFailures: 0, readyAt: author.now, epoch: current.epoch + 1 };
          return (await advance(tx, current, [{ to: 'accepted', reasonCode: 'redrive' }], author, patch)) ?? current;
        },
        { locks: [keyDigest] },
      );
      if (job.state === 'rejected') throw new Refusal(`Job ${id} is rejected, which is final. ${adviceOn(job)}`);
      return summarise(context, job);
    },

    async reject(ref, reason = 'An operator rejected the job. Submit it again if that was a mistake.') {
      return summarise(
        context,
        await endJob(context, caller, await lookUp(ref), { errorClass: 'operator_rejected', reason }),
      );
    },

    withdraw: async (ref, reason) => summarise(context, await withdraw(context, caller, await lookUp(ref), reason)),

    async evidence(ref) {
      const job = await lookUp(ref);
      const signed = await findSigned(context, job);
      if (!signed && job.keyId) throw new Refusal(`The evidence of job ${job.id} has expired.`, 'gone');
      if (!signed) throw new Refusal(`Job ${job.id} is ${job.state} and has no signature, so there is no evidence.`);
      return envelopeOf(signed);
    },

    receipt: async (ref) => makeReceipt(context, await lookUp(ref)),
    certificate: async (ref) => makeCertificate(context, await lookUp(ref)),

    originals: async (ref) => (await import('./documents.ts')).describeOriginals(context, await lookUp(ref)),
    original: async (ref, to, options) =>
      (await import('./save.ts')).saveOriginal(context, caller, ref, to, options ?? {}),
    result: async (ref, to, options) => (await import('./save.ts')).saveResult(context, caller, ref, to, options ?? {}),
    bundle: async (ref, to, options) => (await import('./save.ts')).saveBundle(context, caller, ref, to, options ?? {}),
  };
}

function adviceOn({ withdrawnAt, supersededBy, resultSha256 }: Job): string {
  if (supersededBy) return `Job ${supersededBy} corrects it.`;
  if (withdrawnAt) return 'It was withdrawn, and a correction needs a new key.';
  return resultSha256 ? 'It is signed: resend the message that failed.' : 'Submit it again.';
}

export async function endJob(context: Context, caller: Caller, { id, keyDigest }: Job, failure: Failure): Promise<Job> {
  const job = await context.store.write(
    async (tx) => {
      const current = await getJob(tx.db, id);
      if (current.resultSha256 !== null || !TRANSITIONS[current.state].includes('rejected')) return current;
      return (await rejectJob(tx, context.keyring, current, failure, authorOf(context, caller))) ?? current;
    },
    { locks: [keyDigest] },
  );
  if (job.state !== 'rejected')
    throw new Refusal(`Job ${id} is signed, and can no longer be rejected. Withdraw it instead.`);
  return job;
}

/** The part of a filter that finds jobs by what only their digests are kept of. */
export async function prepareSearch(
  context: Context,
  tenant: string,
  { search, subject }: Pick<ListFilter, 'search' | 'subject'>,
) {
  if (search !== undefined) await indexOldJobs(context);
  return {
    search: search === undefined ? search : searchFor(context, tenant, search.trim()),
    subjectDigest: subject === undefined ? subject : termOf(context, tenant, 'subject', subject).digest,
  };
}
