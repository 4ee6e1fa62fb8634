import type { OutputsRow } from './schema.ts';
import { insert, update } from './statements.ts';
import type { Db, Transaction } from './store.ts';

export async function putOutputs({ db }: Transaction, { jobId, ...row }: OutputsRow): Promise<void> {
  if ((await update(db, 'outputs', row, { jobId })) === 0) await insert(db, 'outputs', [{ jobId, ...row }]);
}

export function findOutputs(db: Db, jobId: string): Promise<OutputsRow | undefined> {
  return db.selectFrom('outputs').selectAll().where('jobId', '=', jobId).executeTakeFirst();
}

export function outputDescriptions(db: Db, jobIds: string[]) {
  return db.selectFrom('outputs').select(['jobId', 'description']).where('jobId', 'in', jobIds).execute();
}
