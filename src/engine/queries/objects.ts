import { sql } from 'kysely';
import type { Job, ObjectRow } from '../../adapters/database/schema.ts';
import { insert, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Fingerprint } from '../../adapters/threads/input.ts';
import { JobError } from '../../core/errors.ts';

export interface Uploaded extends Fingerprint {
  objectId: string;
}

/** As the index spells it. */
const UNSETTLED = sql<boolean>`"objects"."state" in ('pending', 'staged', 'discarded')`;

/** An object is on record before it is written, so that none can be lost track of. */
export async function declareObjects(
  { db }: Transaction,
  { id: jobId, tenant, schemaVersion, epoch }: Pick<Job, 'id' | 'tenant' | 'schemaVersion' | 'epoch'>,
  role: ObjectRow['role'],
  ids: string[],
  createdAt: number,
): Promise<void> {
  const rest = { jobId, tenant, schemaVersion, epoch, role, state: 'pending' as const, createdAt };
  await insert(
    db,
    'objects',
    ids.map((id) => ({ id, ...rest })),
  );
}

export async function keepInputs({ db }: Transaction, jobId: string, inputs: Uploaded[]): Promise<void> {
  // One upload may stand for several inputs.
  for (const [id, { size, sha256 }] of new Map(inputs.map((input) => [input.objectId, input]))) {
    if ((await update(db, 'objects', { state: 'kept', jobId, sha256, size }, { id, state: 'pending' })) === 0)
      throw new JobError('unavailable', 'The upload took longer than uploadTimeLimit. Send it again.');
  }
}

export async function discardStaged({ db }: Transaction, id: string): Promise<void> {
  await update(db, 'objects', { state: 'discarded' }, { id, state: 'staged' });
}

/** Its writer has given up. It may have stalled, and written the object after that was collected. */
export async function abandonObject({ db }: Transaction, id: string): Promise<void> {
  await db
    .updateTable('objects')
    .set({ state: 'discarded', deletedAt: null })
    .where('id', '=', id)
    .where((match) => match('state', '=', 'pending').or('deletedAt', 'is not', null))
    .execute();
}

/**
 * What was discarded, or belongs to an attempt or a job that ended without keeping it, or is an upload
 * from before `abandonedAt` that never got a job.
 */
export async function garbage(db: Db, abandonedAt: number, limit: number): Promise<string[]> {
  const rows = await db
    .selectFrom('objects')
    .leftJoin('jobs', 'jobs.id', 'objects.jobId')
    .select('objects.id')
    .where(UNSETTLED)
    .where((match) => match('objects.deletedAt', 'is', null).or('objects.deletedAt', '<', abandonedAt))
    .where((match) =>
      match.or([
        match('objects.state', '=', 'discarded'),
        match('objects.role', '=', 'input').and('objects.createdAt', '<', abandonedAt),
        match('jobs.finishedAt', 'is not', null),
        match('objects.state', '=', 'pending').and(match('objects.epoch', '!=', match.ref('jobs.epoch'))),
      ]),
    )
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

/**
 * A worker that was fenced out may yet finish writing its object, and die before it can say so. So an unfinished
 * one stays discarded, to be removed once more when `abandonedAt` has passed its first removal.
 */
export async function markDeleted({ db }: Transaction, ids: string[], now: number, abandonedAt: number) {
  const deletedAt = sql<number>`coalesce("deletedAt", ${now})`;
  const state = sql<
    ObjectRow['state']
  >`case when "role" = 'artifact' and "size" is null and ${deletedAt} >= ${abandonedAt}
    then 'discarded' else 'deleted' end`;
  await db
    .deleteFrom('outputs')
    .where('jobId', 'in', db.selectFrom('objects').select('jobId').where('id', 'in', ids))
    .where('objectId', 'in', ids)
    .execute();
  await db.updateTable('objects').set({ state, deletedAt }).where('id', 'in', ids).execute();
}

/** Whether the vault must have it. */
export const isStored = ({ state }: ObjectRow): boolean => state === 'kept' || state === 'staged';
