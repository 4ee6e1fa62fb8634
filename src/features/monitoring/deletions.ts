import { sql } from 'kysely';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { backupsExcuseFrom, isTenantHeld, notHeld, unexcused } from '../retention/excuses.ts';
import { listLayers, owedCopies } from '../retention/queries.ts';
import { dueJobs, ONLY_EVENTS_LEFT } from '../retention/sweep.ts';
import type { Finding } from './rule.ts';

/** What the retention report lists, but for what is excused or within its grace. A hold's release starts the grace anew. */
export async function overdueDeletions(
  { settings }: Context,
  db: Db,
  tenant: string,
  now: number,
  most: number,
): Promise<Finding[]> {
  const time = now - settings.deletionGrace;
  if (await isTenantHeld(db, tenant, time)) return [];
  const overdue = [...(await unacknowledged(db, tenant, time, most)), ...(await notBegun(db, tenant, time, most))];
  return overdue.map((finding) => ({ ...finding, since: finding.since + settings.deletionGrace }));
}

async function unacknowledged(db: Db, tenant: string, time: number, most: number): Promise<Finding[]> {
  const owed = owedCopies(db)
    .select(['jobId', 'class', 'layer', 'dueAt', 'error'])
    .where('tenant', '=', tenant)
    .where('dueAt', '<=', time)
    .where(notHeld('copies', time))
    .orderBy('startedAt')
    .limit(most);
  // Spelled as in the index, which keeps apart the many copies that only wait for a backup to expire.
  const inBackups = owed.where(sql<boolean>`("layer" = 'backup') = (1 = 1)`);
  const copies = [
    ...(await owed.where(sql<boolean>`("layer" = 'backup') = (1 = 0)`).execute()),
    ...(await inBackups.where('startedAt', '<', await backupsExcuseFrom(db, time)).execute()),
  ];
  return copies.map(({ jobId, class: name, layer, dueAt, error }) => ({
    jobId,
    since: dueAt ?? time,
    problem: `has overdue ${name} in the layer "${layer}", which has not acknowledged their deletion${error ? ` (${error})` : ''}`,
  }));
}

async function notBegun(db: Db, tenant: string, time: number, most: number): Promise<Finding[]> {
  const keepsInputsOutside = (await listLayers(db, tenant)).some(({ classes }) => classes.includes('inputs'));
  const found: Finding[] = [];
  for (const { name, period, jobs } of await dueJobs(db, tenant, time)) {
    let due = jobs.select(['id', 'tenant', 'deleted', 'finishedAt']);
    if (name === 'inputs' && !keepsInputsOutside) due = due.where('workingKey', 'is not', null);
    if (name === 'events') {
      // Events go last. Many may wait for a backup, which lets the oldest go first, so only those are looked at.
      const oldest = due.where('deleted', '=', ONLY_EVENTS_LEFT).where(notHeld('jobs', time));
      due = db.selectFrom(oldest.orderBy('finishedAt').limit(most).as('jobs')).selectAll() as typeof due;
    }
    const problem = `has overdue ${name}, whose deletion has not begun`;
    for (const { id, finishedAt } of await due
      .where(unexcused(name, time, time))
      .limit(most)
      .execute())
      found.push({ jobId: id, since: (finishedAt ?? time) + period, problem });
    if (found.length >= most) break;
  }
  return found;
}
