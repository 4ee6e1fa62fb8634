import { v7 as uuid } from 'uuid';
import { type Hold, newHold } from '../api/retention.ts';
import { authorOf, type Caller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { orThrow } from '../jobs/service/idempotency.ts';
import { isoTime } from '../lifecycle/clock.ts';
import { Refusal } from '../lifecycle/refusal.ts';
import { CLASSES, type HoldRow } from '../store/audit-schema.ts';
import { type Author, recordDeed, recordOperation } from '../store/events.ts';
import { getJob } from '../store/jobs.ts';
import { bitOf, countDeleted, holdsOf } from '../store/retention.ts';
import type { Job } from '../store/schema.ts';
import { scopeOf } from '../store/scope.ts';
import { select } from '../store/statements.ts';
import type { Db, Transaction } from '../store/store.ts';
import { putNoted } from '../store/tables.ts';
import { parseWith } from '../system/json.ts';

export async function describeHold({ keyring }: Context, db: Db, row: HoldRow): Promise<Hold> {
  const { id, tenant, jobId, reason, placedAt } = row;
  return {
    id,
    tenant,
    jobId: jobId || null,
    reason: keyring.lockerFor(id).unlock(reason),
    placedAt: isoTime(placedAt),
    warning: await warnOfDeleted(db, row),
  };
}

/** No deletion begins under a hold, so whatever is deleted went before it. */
async function warnOfDeleted(db: Db, { tenant, jobId }: HoldRow): Promise<string | null> {
  const groups = await countDeleted(db, tenant, jobId || undefined);
  const lost = CLASSES.flatMap((name) => {
    const count = groups.reduce((sum, { deleted, jobs }) => sum + (deleted & bitOf(name) ? Number(jobs) : 0), 0);
    const whose = jobId ? '' : ` of ${count} ${count === 1 ? 'job' : 'jobs'}`;
    return count > 0 ? `the ${name}${whose}` : [];
  });
  if (lost.length === 0) return null;
  return `Already deleted: ${new Intl.ListFormat('en-GB').format(lost)}. The hold cannot bring them back.`;
}

/** Stops every deletion of one job, or without one, of the whole tenant. The same reason again gives the same hold. */
export async function placeHold(context: Context, caller: Caller, job: Job | undefined, given: string): Promise<Hold> {
  const { reason } = parseWith(newHold, { reason: given }, 'The hold');
  const [id, jobId] = [uuid(), job?.id ?? ''];
  return context.store.write(async (tx) => {
    const same = (await holdsOf(tx.db, caller.tenant, [jobId])).find(
      (row) => row.jobId === jobId && context.keyring.lockerFor(row.id).unlock(row.reason) === reason,
    );
    if (same) return describeHold(context, tx.db, same);
    const author = authorOf(context, caller);
    const locked = context.keyring.lockerFor(id).lock(reason);
    const row = { id, ...scopeOf(caller.tenant), jobId, reason: locked, placedAt: author.now, releasedAt: null };
    await save(tx, row, author);
    return describeHold(context, tx.db, row);
  });
}

/** The reason goes with the hold, since it may name a person. */
export async function releaseHold(context: Context, caller: Caller, id: string): Promise<void> {
  const refusal = await context.store.write(async (tx) => {
    const [row] = await select(tx.db, 'holds', { id, tenant: caller.tenant });
    if (!row) return new Refusal('This tenant has no such hold.', 'not_found');
    const author = authorOf(context, caller);
    return row.releasedAt === null ? save(tx, { ...row, reason: '', releasedAt: author.now }, author) : undefined;
  });
  orThrow(refusal);
}

async function save(tx: Transaction, row: HoldRow, author: Author): Promise<void> {
  await putNoted(tx, 'holds', row);
  const deed = { action: row.releasedAt === null ? 'hold_placed' : 'hold_released', subject: row.id } as const;
  if (row.jobId) recordDeed(tx, await getJob(tx.db, row.jobId), deed, author);
  else recordOperation(tx, row.tenant, deed, author);
}
