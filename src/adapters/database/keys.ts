import type { KeyRow } from './schema.ts';
import { update } from './statements.ts';
import type { Db, Transaction } from './store.ts';

export function listKeys(db: Db): Promise<KeyRow[]> {
  return db.selectFrom('keys').selectAll().orderBy('generation').execute();
}

/** Gives all keys. Where another process was first, its keys stand. */
export async function addKeys({ db }: Transaction, keys: KeyRow[]): Promise<KeyRow[]> {
  await db
    .insertInto('keys')
    .values(keys)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return listKeys(db);
}

export async function rewrapKey(tx: Transaction, { purpose, generation, wrapped }: KeyRow): Promise<void> {
  await update(tx.db, 'keys', { wrapped }, { purpose, generation });
}

export function jobKeysAfter(db: Db, id: string, limit: number) {
  return db
    .selectFrom('jobs')
    .select(['id', 'wrappedKey', 'workingKey', 'artifactKey'])
    .where('id', '>', id)
    .orderBy('id')
    .limit(limit)
    .execute();
}
