import { v7 as uuid } from 'uuid';
import type { HoldRow } from '../../adapters/database/audit-schema.ts';
import { type Author, recordAction, recordOperation } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { type Hold, newHold } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import { parseWith } from '../../core/json.ts';
import { CLASSES } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context, Hooks } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { bitOf, expandId, getJob } from '../../engine/queries/jobs.ts';
import { jobsWithTerms, termOf } from '../../engine/terms.ts';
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
  const wanted = { tenant: caller.tenant, jobId: job?.id ?? '', subject: null, reason };
  return context.store.write((tx) => addHold(context, tx, wanted, authorOf(context, caller)));
}

/** Holds each job of a subject, and those that it gets later. */
export async function holdSubject(context: Context, caller: Caller, given: string, why: string): Promise<Hold[]> {
  const { reason } = parseWith(newHold, { reason: why }, 'The hold');
  const { tenant } = caller;
  const subject = termOf(context, tenant, 'subject', given);
  const holds = await context.store.write(async (tx) => {
    const placed = [];
    for (const { id: jobId } of await jobsWithTerms(tx.db, [subject]))
      placed.push(
        await addHold(context, tx, { tenant, jobId, subject: subject.digest, reason }, authorOf(context, caller)),
      );
    return placed;
  });
  if (holds.length === 0) throw noSuchSubject();
  return holds;
}

export const noSuchSubject = () => new Refusal('No job has that subject.', 'not_found');

export function listSubjectHolds(db: Db, tenant: string, digests: string[]): Promise<HoldRow[]> {
  const holds = db.selectFrom('holds').selectAll().where('tenant', '=', tenant).where('releasedAt', 'is', null);
  return holds.where('subject', 'in', digests).orderBy('id').execute();
}

export const extendHolds: Hooks['extendHolds'] = async (context, tx, { id: jobId, tenant }, subjects, author) => {
  const standing = await listSubjectHolds(
    tx.db,
    tenant,
    subjects.map(({ digest }) => digest),
  );
  for (const { id, subject, reason } of standing)
    await addHold(
      context,
      tx,
      { tenant, jobId, subject, reason: context.keyring.cipherFor(id).decrypt(reason) },
      author,
    );
};

async function addHold(
  context: Context,
  tx: Transaction,
  wanted: Pick<HoldRow, 'tenant' | 'jobId' | 'subject' | 'reason'>,
  author: Author,
) {
  const { tenant, jobId, subject, reason } = wanted;
  const same = (await listHolds(tx.db, tenant, [jobId])).find(
    (row) =>
      row.jobId === jobId &&
      row.subject === subject &&
      context.keyring.cipherFor(row.id).decrypt(row.reason) === reason,
  );
  if (same) return describeHold(context, tx.db, same);
  const id = uuid();
  const encrypted = context.keyring.cipherFor(id).encrypt(reason);
  const row = { id, ...scopeOf(tenant), jobId, subject, reason: encrypted, placedAt: author.now, releasedAt: null };
  await save(tx, row, author);
  return describeHold(context, tx.db, row);
}

/** The reason goes with the hold, since it may name a person. */
export async function releaseHold(context: Context, caller: Caller, id: string): Promise<void> {
  const refusal = await context.store.write(async (tx) => {
    const [row] = await select(tx.db, 'holds', {
      id: await expandId(tx.db, 'holds', caller.tenant, id),
      tenant: caller.tenant,
    });
    if (!row) return new Refusal('This tenant has no such hold.', 'not_found');
    const author = authorOf(context, caller);
    return row.releasedAt === null
      ? save(tx, { ...row, reason: '', subject: null, releasedAt: author.now }, author)
      : undefined;
  });
  orThrow(refusal);
}

async function save(tx: Transaction, row: HoldRow, author: Author): Promise<void> {
  await putRows(tx.db, 'holds', [row]);
  const auditAction = { action: row.releasedAt === null ? 'hold_placed' : 'hold_released', subject: row.id } as const;
  if (row.jobId) recordAction(tx, await getJob(tx.db, row.jobId), auditAction, author);
  else recordOperation(tx, row.tenant, auditAction, author);
}
