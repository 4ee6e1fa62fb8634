import type { GrantRow, TokenRow } from './service-schema.ts';
import { select } from './statements.ts';
import type { Db, Transaction } from './store.ts';

export async function findToken(db: Db, hash: string): Promise<TokenRow | undefined> {
  return (await select(db, 'tokens', { hash }))[0];
}

export function tokensOf(db: Db, tenant: string): Promise<TokenRow[]> {
  return db.selectFrom('tokens').selectAll().where('tenant', '=', tenant).orderBy('id').execute();
}

export async function revokeToken({ db, noted }: Transaction, id: string, now: number): Promise<void> {
  noted.push(['tokens', { id }]);
  await db.updateTable('tokens').set({ revokedAt: now }).where('id', '=', id).where('revokedAt', 'is', null).execute();
}

export function grantsOf(db: Db, jobId: string): Promise<GrantRow[]> {
  return db.selectFrom('grants').selectAll().where('jobId', '=', jobId).orderBy('id').execute();
}
