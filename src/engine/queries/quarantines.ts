import type { Author } from '../../adapters/database/events.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

export async function quarantine({ db }: Transaction, attemptId: string, since: number): Promise<void> {
  await db
    .insertInto('quarantines')
    .values({ attemptId, since, releasedAt: null, releasedBy: null })
    .onConflict((conflict) => conflict.column('attemptId').doUpdateSet({ releasedAt: null, releasedBy: null }))
    .execute();
}

export function openQuarantines(db: Db) {
  return db
    .selectFrom('quarantines')
    .innerJoin('attempts', 'attempts.id', 'quarantines.attemptId')
    .select(['attemptId', 'jobId', 'hostId', 'since', 'directory', 'draft', 'purgeError', 'purgedAt'])
    .where('releasedAt', 'is', null)
    .orderBy('since')
    .execute();
}

/** Releases the quarantines whose plaintext is gone, and gives their number. */
export async function releaseQuarantines(
  { db }: Transaction,
  { actor, now }: Author,
  only?: string[],
): Promise<number> {
  const { numUpdatedRows } = await db
    .updateTable('quarantines')
    .set({ releasedAt: now, releasedBy: actor })
    .where('releasedAt', 'is', null)
    .where('attemptId', 'not in', db.selectFrom('attempts').select('id').where('purgedAt', 'is', null))
    .$if(only !== undefined, (query) => query.where('attemptId', 'in', only ?? []))
    .executeTakeFirst();
  return Number(numUpdatedRows);
}
