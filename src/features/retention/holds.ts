import { v7 as uuid } from 'uuid';
import type { HoldRow } from '../../adapters/database/audit-schema.ts';
import { type Author, recordAction, recordOperation } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import { putJournalled } from '../../adapters/database/tables.ts';
import { type Hold, newHold } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import { parseWith } from '../../core/json.ts';
import { CLASSES } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { bitOf, getJob } from '../../engine/queries/jobs.ts';
import { countDeleted, listHolds } from './queries.ts';

export async function describeHold({ keyring }: Context, db: Db, row: HoldRow): Promise<Hold> {
  const { id, tenant, jobId, reason, placedAt } = row;
  return {
    id,
    tenant,
    jobId: jobId || null,
    reason: keyring.cipherFor(id).decrypt(reason),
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
    const same = (await listHolds(tx.db, caller.tenant, [jobId])).find(
      (row) => row.jobId === jobId && context.keyring.cipherFor(row.id).decrypt(row.reason) === reason,
    );
    if (same) return describeHold(context, tx.db, same);
    const author = authorOf(context, caller);
    const encrypted = context.keyring.cipherFor(id).encrypt(reason);
    const row = { id, ...scopeOf(caller.tenant), jobId, reason: encrypted, placedAt: author.now, releasedAt: null };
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
  await putJournalled(tx, 'holds', row);
  const auditAction = { action: row.releasedAt === null ? 'hold_placed' : 'hold_released', subject: row.id } as const;
  if (row.jobId) recordAction(tx, await getJob(tx.db, row.jobId), auditAction, author);
  else recordOperation(tx, row.tenant, auditAction, author);
}
