import { listSnapshots } from '../../adapters/database/snapshots.ts';
import {
  type Copy,
  type Hold,
  type Layer,
  type LayerInput,
  type Manifest,
  newPolicy,
  type Policy,
  type PolicyInput,
  type Report,
  type Sweep,
} from '../../core/api/retention.ts';
import { parseWith } from '../../core/json.ts';
import { warnOfUnknown } from '../../core/options.ts';
import { localCaller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { type JobRef, lookUpJob } from '../../engine/lookup.ts';
import { jobsWithTerms, termOf } from '../../engine/terms.ts';
import { expireBackups } from '../backup/expiry.ts';
import { indexOldJobs } from '../delivery/indexing.ts';
import { erase } from './erase.ts';
import { describeHold, holdSubject, listSubjectHolds, noSuchSubject, placeHold, releaseHold } from './holds.ts';
import { acknowledgeFor, addLayer, describeLayer, removeLayer } from './layers.ts';
import { loadManifest } from './manifest.ts';
import { reportWeekly } from './periodic.ts';
import { addPolicy, allPolicies, describePolicy } from './policies.ts';
import { listHolds, listLayers } from './queries.ts';
import { overdueCopies, reportOn } from './report.ts';
import { sweep } from './sweep.ts';

export interface Retention {
  policies: { add(policy: PolicyInput): Promise<Policy>; list(): Promise<Policy[]> };
  /** Other systems that keep copies. A deletion is complete only once each has acknowledged it. */
  layers: {
    add(layer: LayerInput): Promise<Layer>;
    list(): Promise<Layer[]>;
    remove(name: string): Promise<void>;
    /** Gives the number of objects that the layer owed for the job. */
    acknowledge(name: string, job: JobRef): Promise<number>;
  };
  holds: {
    /** A `job` of null holds all of the tenant's. */
    place(job: JobRef | null, reason: string): Promise<Hold>;
    list(): Promise<Hold[]>;
    release(id: string): Promise<void>;
    /** Holds each job of a subject, and those that it gets later. */
    placeOnSubject(subject: string, reason: string): Promise<Hold[]>;
    /** Gives the ids of the holds that it released. */
    releaseSubject(subject: string): Promise<string[]>;
  };
  manifest(job: JobRef): Promise<Manifest>;
  /** Deletes what is due. Workers do this by themselves. */
  run(options?: { dryRun?: boolean | undefined }): Promise<Sweep>;
  /** Deletes the inputs and artifacts of a job, or of all of a subject's, before their time. */
  erase(job: JobRef | { subject: string }, options?: { dryRun?: boolean | undefined }): Promise<Sweep>;
  /** Every object that is past its deadline, and the layer that still holds it. */
  report(): AsyncIterable<Copy>;
  /** The reports of the last year, newest first. */
  weeklyReports(): Promise<Report[]>;
}

const LISTED = 1000;

export function retentionOperations(context: Context, caller = localCaller(context)): Retention {
  const { store, clock } = context;
  const { tenant } = caller;
  const lookUp = (ref: JobRef) => lookUpJob(context, caller, ref);
  async function jobsAbout(subject: string) {
    const jobs = await store.read((db) => jobsWithTerms(db, [termOf(context, tenant, 'subject', subject)]));
    if (jobs.length === 0) throw noSuchSubject();
    return jobs;
  }
  return {
    policies: {
      add: async (policy) => addPolicy(context, caller, parseWith(newPolicy, policy, 'The policy')),
      list: async () => (await store.read((db) => allPolicies(db, tenant))).map(describePolicy),
    },
    layers: {
      add: (layer) => addLayer(context, caller, layer),
      list: async () => (await store.read((db) => listLayers(db, tenant))).map((row) => describeLayer(context, row)),
      remove: (name) => removeLayer(context, caller, name.toLowerCase()),
      acknowledge: async (name, ref) => acknowledgeFor(context, caller, await lookUp(ref), name.toLowerCase()),
    },
    holds: {
      place: async (ref, reason) => placeHold(context, caller, ref === null ? undefined : await lookUp(ref), reason),
      list: () =>
        store.read(async (db) =>
          Promise.all((await listHolds(db, tenant)).map((row) => describeHold(context, db, row))),
        ),
      release: (id) => releaseHold(context, caller, id),
      placeOnSubject: (subject, reason) => holdSubject(context, caller, subject, reason),
      async releaseSubject(subject) {
        await jobsAbout(subject);
        const { digest } = termOf(context, tenant, 'subject', subject);
        const ids = (await store.read((db) => listSubjectHolds(db, tenant, [digest]))).map(({ id }) => id);
        await Promise.all(ids.map((id) => releaseHold(context, caller, id)));
        return ids;
      },
    },
    manifest: (ref) => store.read(async (db) => loadManifest(db, await lookUp(ref))),
    async run(options) {
      const { dryRun = false } = warnOfUnknown('retention.run', options, ['dryRun']);
      const pass = { ...caller, isEager: true };
      if (!dryRun) await expireBackups(context, caller.actor);
      let deleted = dryRun ? 0 : await sweep(context, pass);
      if (dryRun) for await (const _ of overdueCopies(context, tenant, clock.now(), true)) deleted++;
      else await reportWeekly(context, pass);
      return { dryRun, deleted, remaining: (await reportOn(context, tenant, LISTED)).overdue };
    },
    async erase(ref, options) {
      const { dryRun = false } = warnOfUnknown('retention.erase', options, ['dryRun']);
      await indexOldJobs(context);
      const jobs = typeof ref === 'object' && 'subject' in ref ? await jobsAbout(ref.subject) : [await lookUp(ref)];
      return erase(context, caller, jobs, dryRun);
    },
    report: () => overdueCopies(context, tenant, clock.now()),
    weeklyReports: async () =>
      (await store.read((db) => listSnapshots(db, tenant, 'retention', 53))).map(({ body }) => JSON.parse(body)),
  };
}
