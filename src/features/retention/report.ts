import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Copy, Report } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { decryptKey } from '../../engine/details.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { backupsExcuseFrom, notHeld, unexcused } from './excuses.ts';
import { describeCopies, loadCopies } from './manifest.ts';
import { owedCopies } from './queries.ts';
import { dueJobs } from './sweep.ts';

const PAGE = 200;

/** Every object that was due by `time` and is still in some layer. With `skipExcused`, only those that could go. */
export async function* overdueCopies(
  { store }: Context,
  tenant: string,
  time: number,
  skipExcused = false,
): AsyncGenerator<Copy> {
  const db = await store.read(async (db) => db);
  let owed = owedCopies(db).selectAll().where('tenant', '=', tenant).where('dueAt', '<=', time);
  if (skipExcused) {
    const excusedFrom = await backupsExcuseFrom(db, time);
    owed = owed.where(notHeld('copies')).where((is) => is('layer', '!=', 'backup').or('startedAt', '<', excusedFrom));
  }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const copies: CopyRow[] = await owed.where('id', '>', after).orderBy('id').limit(PAGE).execute();
    if (copies.length === 0) break;
    after = copies.at(-1)?.id;
    const ids = copies.map(({ jobId }) => jobId);
    yield* await described(db, tenant, ids, ({ id }) => copies.some((copy) => copy.id === id));
  }

  for (const { name, jobs } of await dueJobs(db, tenant, time)) {
    const due = skipExcused ? jobs.where(unexcused(name, time)) : jobs;
    // Asked for them in the order of their ids, SQLite would read all of the tenant's jobs.
    const ids = (await due.select('id').execute()).map(({ id }) => id).sort();
    for (let start = 0; start < ids.length; start += PAGE) {
      const page = ids.slice(start, start + PAGE);
      yield* await described(db, tenant, page, (copy) => copy.class === name && copy.deletedAt === null);
    }
  }
}

async function described(db: Db, tenant: string, ids: string[], isWanted: (copy: CopyRow) => boolean): Promise<Copy[]> {
  const jobs = await db.selectFrom('jobs').selectAll().where('id', 'in', ids).orderBy('id').execute();
  return describeCopies(jobs, await loadCopies(db, tenant, ids), isWanted);
}

/** Counts all that is overdue, and lists up to `limit` of it, from the place `after` on. */
export async function reportOn(context: Context, tenant: string, limit: number, after = 0): Promise<Report> {
  const now = context.clock.now();
  const report: Report = { time: isoTime(now), total: 0, overdue: [] };
  for await (const copy of overdueCopies(context, tenant, now)) {
    if (report.total++ >= after && report.overdue.length < limit) report.overdue.push(copy);
  }
  return report;
}

/** Only for a report that is shown. One that is stored or sent names nobody. */
export async function withKeys({ store, keyring }: Context, report: Report): Promise<Report> {
  const keys = new Map<string, ReturnType<typeof decryptKey>>();
  for (const id of new Set(report.overdue.map(({ jobId }) => jobId))) {
    keys.set(id, decryptKey(keyring, await store.read((db) => getJob(db, id))));
  }
  return { ...report, overdue: report.overdue.map((copy) => ({ ...copy, key: keys.get(copy.jobId) })) };
}
