import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Copy, Report } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { decryptKey } from '../../engine/details.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { countCopies } from './counts.ts';
import { backupsExcuseFrom, notHeld, unexcused } from './excuses.ts';
import { describeCopies, loadCopies } from './manifest.ts';
import { owedCopies } from './queries.ts';
import { dueJobs } from './sweep.ts';

const PAGE = 200;

/** Objects that are overdue for one reason. They belong to the rows of `owners`, which are copies or jobs. */
interface Group {
  /** In the order of an index. */
  listOwners(most: number): Promise<{ id: string }[]>;
  /** Of some owners, or of all. */
  count(ids?: string[]): Promise<number>;
  describe(ids: string[]): Promise<Copy[]>;
}

async function findGroups({ store }: Context, tenant: string, time: number, skipExcused: boolean): Promise<Group[]> {
  const db = await store.read(async (db) => db);
  let owed = owedCopies(db).where('tenant', '=', tenant).where('dueAt', '<=', time);
  if (skipExcused) {
    const excusedFrom = await backupsExcuseFrom(db, time);
    owed = owed.where(notHeld('copies')).where((is) => is('layer', '!=', 'backup').or('startedAt', '<', excusedFrom));
  }
  const begun: Group = {
    listOwners: (most) => owed.select('id').orderBy('layer').orderBy('id').limit(most).execute(),
    count: async (ids) =>
      ids?.length ?? Number((await owed.select(({ fn }) => fn.countAll().as('count')).executeTakeFirstOrThrow()).count),
    async describe(ids) {
      const jobIds = await db.selectFrom('copies').select('jobId').where('id', 'in', ids).execute();
      const wanted = new Set(ids);
      return described(
        db,
        tenant,
        jobIds.map(({ jobId }) => jobId),
        ({ id }) => wanted.has(id),
      );
    },
  };
  const due = (await dueJobs(db, tenant, time)).map(({ name, jobs: all }): Group => {
    const jobs = skipExcused ? all.where(unexcused(name, time)) : all;
    return {
      listOwners: (most) =>
        jobs.select('id').orderBy('deleted').orderBy('finishedAt').orderBy('id').limit(most).execute(),
      count: (ids) => countCopies(db, tenant, name, ids ? db.selectFrom('jobs').where('id', 'in', ids) : jobs),
      describe: (ids) => described(db, tenant, ids, (copy) => copy.class === name && copy.deletedAt === null),
    };
  });
  return [begun, ...due];
}

/** Most callers stop after the first page. */
async function* pagesOf({ listOwners }: Group): AsyncGenerator<string[]> {
  const first = (await listOwners(PAGE)).map(({ id }) => id);
  if (first.length > 0) yield first;
  if (first.length < PAGE) return;
  const given = new Set(first);
  const rest = (await listOwners(Number.MAX_SAFE_INTEGER)).flatMap(({ id }) => (given.has(id) ? [] : id));
  for (let start = 0; start < rest.length; start += PAGE) yield rest.slice(start, start + PAGE);
}

/** Every object that was due by `time` and is still in some layer. With `skipExcused`, only those that could go. */
export async function* overdueCopies(context: Context, tenant: string, time: number, skipExcused = false) {
  for (const group of await findGroups(context, tenant, time, skipExcused)) {
    for await (const page of pagesOf(group)) yield* await group.describe(page);
  }
}

async function described(db: Db, tenant: string, ids: string[], isWanted: (copy: CopyRow) => boolean): Promise<Copy[]> {
  const jobs = await db.selectFrom('jobs').selectAll().where('id', 'in', ids).orderBy('id').execute();
  return describeCopies(jobs, await loadCopies(db, tenant, ids), isWanted);
}

/** Counts all that is overdue, and lists up to `limit` of it, from the place `after` on. */
export async function reportOn(context: Context, tenant: string, limit: number, after = 0): Promise<Report> {
  const now = context.clock.now();
  const overdue: Copy[] = [];
  let total = 0;
  for (const group of await findGroups(context, tenant, now, false)) {
    // The database counts. Only the page itself is described.
    let place = total;
    total += await group.count();
    if (total <= Math.max(place, after) || overdue.length >= limit) continue;
    for await (const page of pagesOf(group)) {
      const count = await group.count(page);
      if (count > 0 && place + count > after)
        overdue.push(...(await group.describe(page)).slice(Math.max(after - place, 0)));
      place += count;
      if (overdue.length >= limit) break;
    }
  }
  return { time: isoTime(now), total, overdue: overdue.slice(0, limit) };
}

/** Only for a report that is shown. One that is stored or sent names nobody. */
export async function withKeys({ store, keyring }: Context, report: Report): Promise<Report> {
  const keys = new Map<string, ReturnType<typeof decryptKey>>();
  for (const id of new Set(report.overdue.map(({ jobId }) => jobId))) {
    keys.set(id, decryptKey(keyring, await store.read((db) => getJob(db, id))));
  }
  return { ...report, overdue: report.overdue.map((copy) => ({ ...copy, key: keys.get(copy.jobId) })) };
}
