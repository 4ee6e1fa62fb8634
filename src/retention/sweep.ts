import pMap from 'p-map';
import type { Context } from '../jobs/context.ts';
import { classify, codeOf, JobError } from '../lifecycle/errors.ts';
import { CLASSES, type CopyRow, type RetentionClass } from '../store/audit-schema.ts';
import { inPages, isHeld, jobsThatHave, layersOf, liveBackups, NOTHING_OWED, owedCopies } from '../store/retention.ts';
import { update } from '../store/statements.ts';
import type { Db } from '../store/store.ts';
import { ForeignVault } from '../vault/marked.ts';
import { acknowledge, startDeletion } from './deletion.ts';
import { describeLayer } from './layers.ts';
import { holdingsOf } from './manifest.ts';
import { allPolicies, referenceTo } from './policies.ts';
import { type Answer, fromExports, fromOutside, fromVault, fromWorkspace, type Remover } from './removers.ts';

export interface Pass {
  tenant: string;
  actor: string;
  /** Whether a layer that refused a moment ago is asked again. */
  isEager: boolean;
  jobIds?: string[];
  signal?: AbortSignal;
}

/** Few enough that other writes are not kept waiting. */
const A_TRANSACTION = 32;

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

/** Deletes what is due, and gives the number of objects. Events go last, once all that they account for is gone. */
export async function sweep(context: Context, pass: Pass): Promise<number> {
  let count = 0;
  for (const classes of [['inputs', 'artifacts'], ['events']]) {
    count += await startDue(context, pass, classes);
    count += await askLayers(context, { ...pass, isEager: pass.isEager && !classes.includes('events') });
  }
  if (count > 0) await context.store.scrub();
  return count;
}

async function startDue(context: Context, pass: Pass, classes: string[]): Promise<number> {
  const { store, clock } = context;
  let count = 0;
  for (const { name, jobs } of await store.read((db) => dueJobs(db, pass.tenant, clock.now()))) {
    if (!classes.includes(name)) continue;
    const free = jobs.select('id').where(({ not }) => not(isHeld('jobs')));
    const ready = name === 'events' ? free.where('deleted', '=', 3).where(NOTHING_OWED) : free;
    while (!pass.signal?.aborted) {
      const ids = (await ready.limit(A_TRANSACTION).execute()).map(({ id }) => id);
      if (ids.length === 0) break;
      count += await startAll(context, pass, ids, name);
    }
  }
  return count;
}

function startAll(context: Context, { tenant, actor }: Pass, ids: string[], name: RetentionClass): Promise<number> {
  return context.store.write(async (tx) => {
    const holdings = await holdingsOf(tx.db, tenant, ids);
    const author = { actor, now: context.clock.now() };
    let count = 0;
    for (const job of await tx.db.selectFrom('jobs').selectAll().where('id', 'in', ids).execute())
      count += await startDeletion(context, tx, { job, name, holdings, author });
    return count;
  });
}

/** Asks each layer for the deletions that it owes, and gives the number that it acknowledged. */
export async function askLayers(context: Context, pass: Pass): Promise<number> {
  const { store, clock } = context;
  const [backups, layers] = await store.read((db) => Promise.all([liveBackups(db), layersOf(db, pass.tenant)]));
  const outside = layers.map((row) => describeLayer(context, row));
  const counts = await Promise.all([
    ask(context, pass, 'workspace', fromWorkspace),
    ask(context, pass, 'vault', fromVault),
    askExports(context, pass),
    ask(context, pass, 'backup', async () => ({ gone: true }), backups[0]?.createdAt ?? clock.now() + 1),
    ...outside.map(({ name, url }) => (url ? ask(context, pass, name, fromOutside(url)) : 0)),
  ]);
  return counts.reduce((sum, count) => sum + count);
}

/** Only a process of the host that wrote an export can reach it. */
export const askExports = (context: Context, pass: Pass): Promise<number> => ask(context, pass, 'export', fromExports);

async function ask(
  context: Context,
  pass: Pass,
  layer: string,
  remove: Remover,
  startedBefore?: number,
): Promise<number> {
  const { store, clock, worker } = context;
  let owed = await store.read(async (db) => owedCopies(db).selectAll().where('tenant', '=', pass.tenant));
  owed = owed.where('layer', '=', layer).where(({ not }) => not(isHeld('copies')));
  if (layer === 'export') owed = owed.where('hostId', '=', worker.hostId);
  if (startedBefore !== undefined) owed = owed.where('startedAt', '<', startedBefore);
  if (!pass.isEager) owed = owed.where('readyAt', '<=', clock.now());
  if (pass.jobIds) owed = owed.where('jobId', 'in', pass.jobIds);
  let count = 0;
  for await (const copies of inPages(owed, A_TRANSACTION)) {
    const settle = async (copy: CopyRow) => record(context, pass, copy, await remove(context, copy).catch(refusalOf));
    const gone = (await pMap(copies, settle, { concurrency: 8 })).filter(Boolean).length;
    count += gone;
    // A layer that is down would only keep the others waiting.
    if (pass.signal?.aborted || (gone === 0 && layer !== 'export')) break;
  }
  return count;
}

function refusalOf(error: unknown): Answer {
  if (error instanceof ForeignVault) return { gone: false, error: 'not_our_vault' };
  return {
    gone: false,
    error: error instanceof JobError || !('code' in Object(error)) ? classify(error).errorClass : codeOf(error),
  };
}

function record({ store, clock, settings }: Context, { actor }: Pass, copy: CopyRow, answer: Answer): Promise<boolean> {
  return store.write(async (tx) => {
    const now = clock.now();
    if (answer.gone) return acknowledge(tx, copy, { actor, now }, { reasonCode: answer.reasonCode });
    await update(tx.db, 'copies', { error: answer.error, readyAt: now + settings.maxDeliveryDelay }, { id: copy.id });
    return false;
  }, copy.jobId);
}
