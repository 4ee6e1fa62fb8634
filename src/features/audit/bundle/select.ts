import type { Job } from '../../../adapters/database/schema.ts';
import type { Db } from '../../../adapters/database/store.ts';
import { Refusal } from '../../../core/refusal.ts';
import type { Caller } from '../../../engine/caller.ts';
import type { Context } from '../../../engine/context.ts';
import { type JobRef, lookUpJob } from '../../../engine/lookup.ts';
import { findJob, listCorrections } from '../../../engine/queries/jobs.ts';
import { jobsWithTerms, termOf } from '../../../engine/terms.ts';
import { MOST_JOBS } from './contents.ts';

/** A string is tried both as a job and as a subject, and the bundle has all that it finds. */
export type BundleRef = JobRef | { subject: string };

export interface Selection {
  /** Oldest first. */
  jobs: Job[];
  /** What was asked for. A subject is stored only as a digest, so this is the one place that has its name. */
  about: string | Job;
}

export async function selectJobs(context: Context, caller: Caller, ref: BundleRef): Promise<Selection> {
  const isSubject = typeof ref === 'object' && 'subject' in ref;
  const subject = isSubject ? ref.subject : typeof ref === 'string' ? ref : undefined;
  const terms = subject === undefined ? [] : [termOf(context, caller.tenant, 'subject', subject)];
  const ofSubject = terms.length > 0 ? await context.store.read((db) => jobsWithTerms(db, terms)) : [];
  const unlessAbsent = (error: unknown) =>
    typeof ref === 'string' && error instanceof Refusal && error.objection === 'not_found'
      ? undefined
      : Promise.reject(error);
  const job = isSubject ? undefined : await lookUpJob(context, caller, ref).catch(unlessAbsent);
  const about = ofSubject.length > 0 ? subject?.trim() : job;
  if (about === undefined)
    throw new Refusal(`No job has that ${isSubject ? 'subject' : 'id, key, file or subject'}.`, 'not_found');
  return { about, jobs: await context.store.read((db) => withVersions(db, ofSubject.concat(job ?? []))) };
}

async function withVersions(db: Db, jobs: Job[]): Promise<Job[]> {
  const found = new Map(jobs.map((job) => [job.id, job]));
  for (const { id, supersedes, supersededBy } of found.values()) {
    if (found.size > MOST_JOBS) {
      const most = MOST_JOBS.toLocaleString('en');
      throw new Refusal(`A bundle holds ${most} jobs at most. Name a job, or a narrower subject.`, 'too_large');
    }
    const linked = [supersedes, supersededBy].flatMap((other) =>
      other && !found.has(other) ? findJob(db, other) : [],
    );
    for (const other of [...(await Promise.all(linked)), ...(await listCorrections(db, id))])
      if (other) found.set(other.id, other);
  }
  return [...found.values()].sort((a, b) => a.acceptedAt - b.acceptedAt || (a.id < b.id ? -1 : 1));
}
