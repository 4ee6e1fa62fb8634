import { recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Sweep } from '../../core/api/retention.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { decryptKey } from '../../engine/details.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { getJob, isDeleted, jobsWithKeys, listCorrections } from '../../engine/queries/jobs.ts';
import { jobsWithTerms, listTerms } from '../../engine/terms.ts';
import { listPendingLayers } from './ask.ts';
import { startDeletion } from './deletion.ts';
import { describeCopies, holdsOn, loadCopies } from './manifest.ts';
import { sumOf } from './sweep.ts';

const ERASED = ['inputs', 'artifacts'] as const;

/** Deletes the documents of some jobs now, and those of the other jobs under their keys. Their events stay for their period. */
export async function erase(context: Context, caller: Caller, jobs: Job[], dryRun: boolean): Promise<Sweep> {
  const { store } = context;
  const before = await store.read((db) => loadCopiesUnderKeys(db, caller, jobs));
  orThrow(findRefusal(before));
  const versions = await store.read((db) => listOtherVersions(db, before.jobs));
  const others = versions.length > 0 && {
    otherVersions: versions.map((job) => ({ id: job.id, key: decryptKey(context.keyring, job) })),
  };
  if (dryRun) return { dryRun, deleted: remainingIn(before).length, remaining: remainingIn(before), ...others };
  const atOnce = orThrow(await store.write((tx) => startErasure(context, tx, caller, jobs)));
  const pass = { ...caller, isEager: true, jobIds: before.jobs.map(({ id }) => id) };
  const later = await sumOf((await listPendingLayers(context, caller.tenant)).map(({ ask }) => ask(pass)));
  await store.scrub();
  return {
    dryRun,
    deleted: atOnce + later,
    ...others,
    remaining: remainingIn(await store.read((db) => loadCopiesUnderKeys(db, caller, jobs))),
  };
}

type Found = Awaited<ReturnType<typeof loadCopiesUnderKeys>>;

async function loadCopiesUnderKeys(db: Db, { tenant }: Caller, named: Job[]) {
  const jobs = await jobsWithKeys(
    db,
    named.map(({ keyDigest }) => keyDigest),
  );
  const ids = jobs.map(({ id }) => id);
  return { jobs, holdings: await loadCopies(db, tenant, ids) };
}

function wayToEnd({ state, resultSha256 }: Job): string {
  if (state === 'committed') return '';
  return resultSha256 === null ? ', or reject it' : ', or withdraw it';
}

function findRefusal({ jobs, holdings }: Found): Refusal | undefined {
  const open = jobs.find(({ finishedAt }) => finishedAt === null);
  const [hold] = jobs.flatMap((job) => holdsOn(job, holdings));
  if (open) return new Refusal(`Job ${open.id} is ${open.state}. Let it end${wayToEnd(open)}, then erase it.`);
  if (hold === undefined) return undefined;
  const held = jobs.length > 1 ? 'one of these jobs' : 'this job';
  return new Refusal(
    `A legal hold forbids deleting ${held}. An admin can release it: its id ends in ${hold.slice(-8)}.`,
  );
}

const remainingIn = ({ jobs, holdings }: Found) =>
  describeCopies(jobs, holdings, (copy) => copy.class !== 'events' && copy.deletedAt === null);

async function startErasure(context: Context, tx: Transaction, caller: Caller, jobs: Job[]): Promise<number | Refusal> {
  const found = await loadCopiesUnderKeys(tx.db, caller, jobs);
  const refusal = findRefusal(found);
  if (refusal) return refusal;
  const author = authorOf(context, caller);
  let count = 0;
  for (const each of found.jobs.filter((each) => !ERASED.every((name) => isDeleted(each, name)))) {
    recordAction(tx, each, { action: 'erasure_requested', subject: undefined }, author);
    for (const name of ERASED)
      count += await startDeletion(context, tx, {
        job: await getJob(tx.db, each.id),
        name,
        holdings: found.holdings,
        author,
      });
  }
  return count;
}

/** The jobs that still have documents, and that correct these, are corrected by them, or have another version of their keys. */
async function listOtherVersions(db: Db, jobs: Job[]): Promise<Job[]> {
  const found = new Map(jobs.map((job) => [job.id, job]));
  const series = new Set<string>();
  for (const job of found.values()) {
    const terms = (await listTerms(db, job.id, 'series')).filter(
      ({ digest }) => !series.has(digest) && series.add(digest),
    );
    const related = [
      ...(job.supersedes ? [await getJob(db, job.supersedes)] : []),
      ...(await listCorrections(db, job.id)),
      ...(terms.length > 0 ? await jobsWithTerms(db, terms) : []),
    ];
    for (const other of related) found.set(other.id, other);
  }
  return [...found.values()].slice(jobs.length).filter((job) => !isDeleted(job, 'artifacts'));
}
