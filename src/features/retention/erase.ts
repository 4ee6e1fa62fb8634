import { recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Sweep } from '../../core/api/retention.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { getJob, isDeleted, jobsWithKeys } from '../../engine/queries/jobs.ts';
import { listPendingLayers } from './ask.ts';
import { startDeletion } from './deletion.ts';
import { describeCopies, holdsOn, loadCopies } from './manifest.ts';
import { sumOf } from './sweep.ts';

const ERASED = ['inputs', 'artifacts'] as const;

/** Deletes a job's documents now, and those of the other jobs under its key. Their events stay for their period. */
export async function erase(context: Context, caller: Caller, job: Job, dryRun: boolean): Promise<Sweep> {
  const { store } = context;
  const before = await store.read((db) => loadCopiesUnderKey(db, job));
  orThrow(findRefusal(before));
  if (dryRun) return { dryRun, deleted: remainingIn(before).length, remaining: remainingIn(before) };
  const atOnce = orThrow(await store.write((tx) => startErasure(context, tx, caller, job)));
  const pass = { ...caller, isEager: true, jobIds: before.jobs.map(({ id }) => id) };
  const later = await sumOf((await listPendingLayers(context, job.tenant)).map(({ ask }) => ask(pass)));
  await store.scrub();
  return {
    dryRun,
    deleted: atOnce + later,
    remaining: remainingIn(await store.read((db) => loadCopiesUnderKey(db, job))),
  };
}

type Found = Awaited<ReturnType<typeof loadCopiesUnderKey>>;

async function loadCopiesUnderKey(db: Db, { tenant, keyDigest }: Job) {
  const jobs = await jobsWithKeys(db, [keyDigest]);
  const ids = jobs.map(({ id }) => id);
  return { jobs, holdings: await loadCopies(db, tenant, ids) };
}

function findRefusal({ jobs, holdings }: Found): Refusal | undefined {
  const open = jobs.find(({ finishedAt }) => finishedAt === null);
  const [hold] = jobs.flatMap((job) => holdsOn(job, holdings));
  if (open) return new Refusal(`Job ${open.id} is ${open.state}. Let it end, or reject it, then erase it.`);
  return hold === undefined ? hold : new Refusal(`The legal hold ${hold} forbids deleting this job.`);
}

const remainingIn = ({ jobs, holdings }: Found) =>
  describeCopies(jobs, holdings, (copy) => copy.class !== 'events' && copy.deletedAt === null);

async function startErasure(context: Context, tx: Transaction, caller: Caller, job: Job): Promise<number | Refusal> {
  const found = await loadCopiesUnderKey(tx.db, job);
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
