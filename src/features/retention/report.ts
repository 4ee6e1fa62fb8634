import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Copy, Report } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { liveBackups } from '../backup/queries.ts';
import { copiesOf, describeCopy, loadCopies } from './manifest.ts';
import { inPages, isAwaited, isHeld, NOTHING_OWED, owedCopies } from './queries.ts';
import { dueJobs } from './sweep.ts';

const PAGE = 200;

/**
 * Every object that was due by `time` and is still in some layer. With `unexcused`, those that wait for a hold's
 * release, for a message or a link, or for a backup that expires after `time`, are left out.
 */
export async function* overdueCopies(
  { store }: Context,
  tenant: string,
  time: number,
  unexcused = false,
): AsyncGenerator<Copy> {
  const db = await store.read(async (db) => db);
  const unexpired = (await liveBackups(db)).find(({ expiresAt }) => expiresAt > time);
  let owed = owedCopies(db).selectAll().where('tenant', '=', tenant).where('dueAt', '<=', time);
  if (unexcused) owed = owed.where(({ not }) => not(isHeld('copies')));
  if (unexcused && unexpired)
    owed = owed.where((is) => is('layer', '!=', 'backup').or('startedAt', '<', unexpired.createdAt));
  for await (const copies of inPages(owed, PAGE)) {
    const ids = copies.map(({ jobId }) => jobId);
    const jobs = await jobsWithIds(db, ids);
    yield* await described(db, tenant, jobs, ({ id }) => copies.some((copy) => copy.id === id));
  }

  for (const { name, jobs } of await dueJobs(db, tenant, time)) {
    let due = unexcused ? jobs.where(({ not }) => not(isHeld('jobs'))) : jobs;
    // Events wait for the other deletions, which speak for themselves.
    if (unexcused && name !== 'inputs') due = due.where(({ not }) => not(isAwaited(time)));
    if (unexcused && name === 'events') due = due.where(NOTHING_OWED);
    // Asked for them in the order of their ids, SQLite would read all of the tenant's jobs.
    const ids = (await due.select('id').execute()).map(({ id }) => id).sort();
    for (let start = 0; start < ids.length; start += PAGE) {
      const page = await jobsWithIds(db, ids.slice(start, start + PAGE));
      yield* await described(db, tenant, page, (copy) => copy.class === name && copy.deletedAt === null);
    }
  }
}

const jobsWithIds = (db: Db, ids: string[]) =>
  db.selectFrom('jobs').selectAll().where('id', 'in', ids).orderBy('id').execute();

async function described(db: Db, tenant: string, jobs: Job[], isWanted: (copy: CopyRow) => boolean): Promise<Copy[]> {
  const ids = jobs.map(({ id }) => id);
  const holdings = await loadCopies(db, tenant, ids);
  return jobs.flatMap((job) =>
    copiesOf(job, holdings)
      .filter(isWanted)
      .map((copy) => describeCopy(job, holdings, copy)),
  );
}

/** Counts all that is overdue, and lists up to `limit` of it. */
export async function reportOn(context: Context, tenant: string, limit: number): Promise<Report> {
  const now = context.clock.now();
  const report: Report = { time: isoTime(now), total: 0, overdue: [] };
  for await (const copy of overdueCopies(context, tenant, now)) if (report.total++ < limit) report.overdue.push(copy);
  return report;
}
