import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { CLASSES, type RetentionClass } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { listPendingLayers, type Pass, type PendingLayer } from './ask.ts';
import { startDeletion } from './deletion.ts';
import { unexcused } from './excuses.ts';
import { loadCopies } from './manifest.ts';
import { deleteNames } from './people.ts';
import { allPolicies, referenceTo } from './policies.ts';
import { jobsThatHave } from './queries.ts';

/** Few enough that other writes are not kept waiting. */
const A_TRANSACTION = 32;
export const ONLY_EVENTS_LEFT = bitOf('inputs') | bitOf('artifacts');

/** For each policy and class, the query for the jobs that were due by `time`, and whose deletion has not begun. */
export async function dueJobs(db: Db, tenant: string, time: number) {
  return (await allPolicies(db, tenant)).flatMap((policy) =>
    CLASSES.flatMap((name) => {
      const period = policy[name];
      return period === null
        ? []
        : { name, period, jobs: jobsThatHave(db, tenant, referenceTo(policy), name, time - period) };
    }),
  );
}

/**
 * Deletes what is due, and gives the number of objects. No layer waits for another. Events go last, once all that
 * they account for is gone. A worker gives `detach`, which asks an outside layer without being waited for.
 */
export async function sweep(context: Context, pass: Pass, detach?: (pending: PendingLayer) => void): Promise<number> {
  await deleteNames(context, pass);
  const begun = (await startDue(context, pass, 'inputs')) + (await startDue(context, pass, 'artifacts'));
  const all = await listPendingLayers(context, pass.tenant);
  for (const pending of all) if (pending.isOutside) detach?.(pending);
  const layers = all.filter(({ isOutside }) => !(isOutside && detach));

  async function askThenEndEvents(pending: PendingLayer): Promise<number> {
    const count = await pending.ask(pass);
    return count > 0 ? count + (await startDue(context, pass, 'events')) : 0;
  }
  const count =
    begun +
    (await sumOf([startDue(context, pass, 'events'), ...layers.map(askThenEndEvents)])) +
    (await sumOf(layers.map(({ ask }) => ask({ ...pass, isEager: false, only: 'events' }))));
  // An eager pass may be the repeat of one that was killed just before this.
  if (count > 0 || pass.isEager) await context.store.scrub();
  return count;
}

/** Waits for all, even after one has failed, so that none runs on unseen. */
export async function sumOf(counts: Promise<number>[]): Promise<number> {
  await Promise.allSettled(counts);
  return (await Promise.all(counts)).reduce((sum, count) => sum + count, 0);
}

async function startDue(context: Context, pass: Pass, wanted: RetentionClass): Promise<number> {
  const { store, clock } = context;
  let count = 0;
  for (const { name, jobs } of await store.read((db) => dueJobs(db, pass.tenant, clock.now()))) {
    if (name !== wanted) continue;
    let ready = jobs.select(['id', 'keyDigest']).where(unexcused(name, clock.now()));
    if (name === 'events') ready = ready.where('deleted', '=', ONLY_EVENTS_LEFT);
    while (!pass.signal?.aborted) {
      const some = await ready.limit(A_TRANSACTION).execute();
      if (some.length === 0) break;
      count += await startAll(context, pass, some, name);
    }
  }
  return count;
}

function startAll(
  context: Context,
  { tenant, actor }: Pass,
  locks: Pick<Job, 'id' | 'keyDigest'>[],
  name: RetentionClass,
): Promise<number> {
  const ids = locks.map(({ id }) => id);
  return context.store.write(
    async (tx) => {
      const holdings = await loadCopies(tx.db, tenant, ids);
      const author = { actor, now: context.clock.now() };
      // A message or a link may have been added since they were chosen.
      const jobs = tx.db.selectFrom('jobs').selectAll().where('id', 'in', ids).where(unexcused(name, author.now));
      let count = 0;
      for (const job of await jobs.execute())
        count += await startDeletion(context, tx, { job, name, holdings, author });
      return count;
    },
    { locks },
  );
}
