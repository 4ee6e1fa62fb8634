import type { OutputsRow } from '../../adapters/database/schema.ts';
import { insert, select, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

export async function putOutputs({ db }: Transaction, { jobId, ...row }: OutputsRow): Promise<void> {
  if ((await update(db, 'outputs', row, { jobId })) === 0) await insert(db, 'outputs', [{ jobId, ...row }]);
}

export async function findOutputs(db: Db, jobId: string): Promise<OutputsRow | undefined> {
  return (await select(db, 'outputs', { jobId }))[0];
}

export function outputDescriptions(db: Db, jobIds: string[]) {
  return db.selectFrom('outputs').select(['jobId', 'description']).where('jobId', 'in', jobIds).execute();
}
