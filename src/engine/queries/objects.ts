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

export async function discardObject({ db }: Transaction, id: string, state: ObjectRow['state']): Promise<void> {
  await update(db, 'objects', { state: 'discarded' }, { id, state });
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

export async function markDeleted({ db }: Transaction, ids: string[], deletedAt: number): Promise<void> {
  await db
    .deleteFrom('outputs')
    .where('jobId', 'in', db.selectFrom('objects').select('jobId').where('id', 'in', ids))
    .where('objectId', 'in', ids)
    .execute();
  await db.updateTable('objects').set({ state: 'deleted', deletedAt }).where('id', 'in', ids).execute();
}

/** Whether the vault must have it. */
export const isStored = ({ state }: ObjectRow): boolean => state === 'kept' || state === 'staged';
