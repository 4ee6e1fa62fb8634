import { sql } from 'kysely';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { liveBackups } from '../backup/queries.ts';
import { isAwaited, listLayers, NOTHING_OWED, owedCopies } from '../retention/queries.ts';
import { dueJobs } from '../retention/sweep.ts';
import { type Finding, MOST } from './rule.ts';

/** What the retention report lists, but for what a hold or an unexpired backup excuses, and what is within its grace. */
export async function overdueDeletions({ settings }: Context, db: Db, tenant: string, now: number): Promise<Finding[]> {
  const time = now - settings.deletionGrace;
  if (await heldSince(db, tenant, time).where('jobId', '=', '').executeTakeFirst()) return [];
  const overdue = [...(await unacknowledged(db, tenant, time)), ...(await notBegun(db, tenant, time))];
  return overdue.map((finding) => ({ ...finding, since: finding.since + settings.deletionGrace }));
}

/** The release of a hold starts the grace anew. */
function heldSince(db: Db, tenant: string, time: number) {
  const holds = db.selectFrom('holds').select('jobId').where('tenant', '=', tenant);
  return holds.where((is) => is('releasedAt', 'is', null).or('releasedAt', '>', time));
}

async function unacknowledged(db: Db, tenant: string, time: number): Promise<Finding[]> {
  const unexpired = (await liveBackups(db)).find(({ expiresAt }) => expiresAt > time);
  const owed = owedCopies(db)
    .select(['jobId', 'class', 'layer', 'dueAt', 'error'])
    .where('tenant', '=', tenant)
    .where('dueAt', '<=', time)
    .where('jobId', 'not in', heldSince(db, tenant, time))
    .orderBy('startedAt')
    .limit(MOST);
  // Spelled as in the index, which keeps apart the many copies that only wait for a backup to expire.
  const inBackups = owed.where(sql<boolean>`("layer" = 'backup') = (1 = 1)`);
  const copies = [
    ...(await owed.where(sql<boolean>`("layer" = 'backup') = (1 = 0)`).execute()),
    ...(await inBackups.where('startedAt', '<', unexpired?.createdAt ?? time).execute()),
  ];
  return copies.map(({ jobId, class: name, layer, dueAt, error }) => ({
    jobId,
    since: dueAt ?? time,
    problem: `has overdue ${name} in the layer "${layer}", which has not acknowledged their deletion${error ? ` (${error})` : ''}`,
  }));
}

async function notBegun(db: Db, tenant: string, time: number): Promise<Finding[]> {
  const keepsInputsOutside = (await listLayers(db, tenant)).some(({ classes }) => classes.includes('inputs'));
  const found: Finding[] = [];
  for (const { name, period, jobs } of await dueJobs(db, tenant, time)) {
    let due = jobs.select(['id', 'finishedAt']).where('id', 'not in', heldSince(db, tenant, time));
    if (name === 'inputs' && !keepsInputsOutside) due = due.where('workingKey', 'is not', null);
    if (name === 'artifacts') due = due.where(({ not }) => not(isAwaited(time)));
    if (name === 'events') {
      // Events go last. Many may wait for a backup, which lets the oldest go first, so only those are looked at.
      const oldest = due
        .where('deleted', '=', bitOf('inputs') | bitOf('artifacts'))
        .orderBy('finishedAt')
        .limit(MOST);
      due = db.selectFrom(oldest.as('jobs')).select(['id', 'finishedAt']).where(NOTHING_OWED) as typeof due;
    }
    const problem = `has overdue ${name}, whose deletion has not begun`;
    for (const { id, finishedAt } of await due.limit(MOST).execute())
      found.push({ jobId: id, since: (finishedAt ?? time) + period, problem });
    if (found.length >= MOST) break;
  }
  return found;
}
