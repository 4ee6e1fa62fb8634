import { v7 as uuid } from 'uuid';
import { type Hold, newHold } from '../api/retention.ts';
import { authorOf, type Caller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { orThrow } from '../jobs/service/idempotency.ts';
import { isoTime } from '../lifecycle/clock.ts';
import { Refusal } from '../lifecycle/refusal.ts';
import type { HoldRow } from '../store/audit-schema.ts';
import { type Author, recordDeed, recordOperation } from '../store/events.ts';
import { getJob } from '../store/jobs.ts';
import { holdsOf } from '../store/retention.ts';
import type { Job } from '../store/schema.ts';
import { scopeOf } from '../store/scope.ts';
import { select } from '../store/statements.ts';
import type { Transaction } from '../store/store.ts';
import { putNoted } from '../store/tables.ts';
import { parseWith } from '../system/json.ts';

export function describeHold({ keyring }: Context, { id, jobId, reason, placedAt }: HoldRow): Hold {
  return { id, jobId: jobId || null, reason: keyring.lockerFor(id).unlock(reason), placedAt: isoTime(placedAt) };
}

/** Stops every deletion of one job, or without one, of the whole tenant. The same reason again gives the same hold. */
export async function placeHold(context: Context, caller: Caller, job: Job | undefined, given: string): Promise<Hold> {
  const { reason } = parseWith(newHold, { reason: given }, 'The hold');
  const [id, jobId] = [uuid(), job?.id ?? ''];
  return context.store.write(async (tx) => {
    const standing = (await holdsOf(tx.db, caller.tenant, [jobId])).map((row) => describeHold(context, row));
    const same = standing.find((hold) => (hold.jobId ?? '') === jobId && hold.reason === reason);
    if (same) return same;
    const author = authorOf(context, caller);
    const locked = context.keyring.lockerFor(id).lock(reason);
    const row = { id, ...scopeOf(caller.tenant), jobId, reason: locked, placedAt: author.now, releasedAt: null };
    await save(tx, row, author);
    return describeHold(context, row);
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
