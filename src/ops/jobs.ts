import { resolve } from 'node:path';
import { type Envelope, envelopeOf } from '../evidence/envelope.ts';
import type { Receipt } from '../evidence/receipt.ts';
import { signedOf } from '../jobs/attest.ts';
import { authorOf, type Caller, localCaller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { detailsOf, unreadableKey } from '../jobs/details.ts';
import { rejectJob } from '../jobs/outcomes.ts';
import type { Failure } from '../lifecycle/errors.ts';
import { Refusal } from '../lifecycle/refusal.ts';
import { type State, TRANSITIONS } from '../lifecycle/states.ts';
import { checked } from '../options.ts';
import { parsePacket } from '../packet/schema.ts';
import { advance, findJob, getJob, jobsAfter, jobsWithInput, jobsWithKeys } from '../store/jobs.ts';
import type { Job } from '../store/schema.ts';
import type { Search } from '../store/search.ts';
import { statIfThere } from '../system/files.ts';
import { readJson } from '../system/json.ts';
import { certificateOf, receiptOf } from './audit/receipt.ts';
import { history, type JobHistory, type JobSummary, summarise } from './history.ts';

/** A string is tried as a job id, as a business key, and as a file, in that order. */
export type JobRef = string | { id: string } | { key: string | readonly string[] } | { file: string };

export interface Jobs {
  /** Oldest first. */
  list(filter?: { state?: State | undefined }): AsyncIterable<JobSummary>;
  /** Of several jobs under one key or for one file, the one that holds the key, or else the newest. */
  show(ref: JobRef): Promise<JobHistory>;
  /** Queues a parked job again. */
  redrive(ref: JobRef): Promise<JobSummary>;
  /** Ends a job that has no signature. Its worker, if it has one, stops and purges. */
  reject(ref: JobRef, reason?: string): Promise<JobSummary>;
  evidence(ref: JobRef): Promise<Envelope>;
  /** Its evidence and events, with the proof that they are in the log. */
  receipt(ref: JobRef): Promise<Receipt>;
  /** The receipt as a PDF of one page. */
  certificate(ref: JobRef): Promise<Buffer>;
}

const PAGE = 500;

export function jobOperations(context: Context, caller = localCaller(context)): Jobs {
  const { store } = context;
  const lookUp = (ref: JobRef) => jobOf(context, caller, ref);
  return {
    async *list(filter = {}) {
      const { state } = checked('jobs.list', filter);
      for (let after: string | undefined = ''; after !== undefined; ) {
        const from: string = after;
        const page = await store.read((db) => jobsAfter(db, { tenant: caller.tenant, state }, from, PAGE));
        for (const job of page) yield summarise(context, job);
        after = page.at(-1)?.id;
      }
    },

    show: async (ref) => history(context, await lookUp(ref)),

    async redrive(ref) {
      const { id } = await lookUp(ref);
      const job = await store.write(async (tx) => {
        const current = await getJob(tx.db, id);
        if (current.state !== 'parked') return current;
        const author = authorOf(context, caller);
        const patch = { unknownFailures: 0, readyAt: author.now, epoch: current.epoch + 1 };
        return (await advance(tx, current, [{ to: 'accepted', reasonCode: 'redrive' }], author, patch)) ?? current;
      });
      if (job.state === 'rejected') throw new Refusal(`Job ${id} is rejected, which is final. Submit it again.`);
      return summarise(context, job);
    },

    async reject(ref, reason = 'An operator rejected the job. Submit it again if that was a mistake.') {
      return summarise(
        context,
        await endJob(context, caller, await lookUp(ref), { errorClass: 'operator_rejected', reason }),
      );
    },

    async evidence(ref) {
      const job = await lookUp(ref);
      const signed = await signedOf(context, job);
      if (!signed && job.keyId) throw new Refusal(`The evidence of job ${job.id} has expired.`, 'gone');
      if (!signed) throw new Refusal(`Job ${job.id} is ${job.state} and has no signature, so there is no evidence.`);
      return envelopeOf(signed);
    },

    receipt: async (ref) => receiptOf(context, await lookUp(ref)),
    certificate: async (ref) => certificateOf(context, await lookUp(ref)),
  };
}

/** Another tenant's job is refused in the same words as one that does not exist. */
export async function jobOf(context: Context, { tenant }: Caller, ref: JobRef): Promise<Job> {
  for (const way of typeof ref === 'string' ? [{ id: ref }, { key: ref }, { file: ref }] : [ref]) {
    const job = await find(context, tenant, way);
    if (job?.tenant === tenant) return job;
  }
  throw new Refusal('No job has that id, key or file.', 'not_found');
}

async function find(context: Context, tenant: string, ref: Exclude<JobRef, string>): Promise<Job | undefined> {
  const { store, keyring, settings, pool } = context;
  if ('id' in ref) return store.read((db) => findJob(db, ref.id));
  if ('key' in ref) return (await store.read((db) => jobsWithKeys(db, keyDigestsOf(context, tenant, ref.key)))).at(-1);
  const path = resolve(ref.file);
  if (/\.json$/i.test(path) && statIfThere(path))
    return find(context, tenant, parsePacket(readJson(path, 'the packet'), ref.file));
  const found =
    statIfThere(path) && (await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }).catch(() => {}));
  if (!found) return find(context, tenant, { key: unreadableKey(path) });
  const jobs = await store.read((db) => jobsWithInput(db, tenant, found.sha256));
  const ofPath = jobs.filter((job) => detailsOf(keyring, job).path === path);
  const held = ({ heldKey }: Job) => heldKey !== null;
  return ofPath.findLast(held) ?? jobs.findLast(held) ?? jobs.at(-1);
}

export async function endJob(context: Context, caller: Caller, { id }: Job, failure: Failure): Promise<Job> {
  const job = await context.store.write(async (tx) => {
    const current = await getJob(tx.db, id);
    if (current.resultSha256 !== null || !TRANSITIONS[current.state].includes('rejected')) return current;
    return (await rejectJob(tx, context.keyring, current, failure, authorOf(context, caller))) ?? current;
  });
  if (job.state !== 'rejected') throw new Refusal(`Job ${id} is signed, and can no longer be rejected.`);
  return job;
}

export function keyDigestsOf({ keyring }: Context, tenant: string, key: string | readonly string[]): string[] {
  const normalised = (parts: readonly string[]) => parts.map((part) => part.normalize('NFC'));
  return spellingsOf(key).map((parts) => keyring.digest(tenant, normalised(parts)));
}

/** The dashboard shows a key of several parts with " / " between them, so it can be typed like that too. */
export function searchFor(context: Context, tenant: string, text: string): Search {
  return { text, keyDigests: [text, text.split(' / ')].flatMap((key) => keyDigestsOf(context, tenant, key)) };
}

/** A key of several parts can be typed as a JSON array. */
function spellingsOf(key: string | readonly string[]): (readonly string[])[] {
  if (typeof key !== 'string') return [key];
  try {
    const parts: unknown = JSON.parse(key);
    return Array.isArray(parts) ? [[key], parts.map(String)] : [[key]];
  } catch {
    return [[key]];
  }
}
