import type { GrantRow, TokenRow } from '../../adapters/database/service-schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

export function listTokens(db: Db, tenant: string): Promise<TokenRow[]> {
  return db.selectFrom('tokens').selectAll().where('tenant', '=', tenant).orderBy('id').execute();
}

/** Gives false if it was revoked before. */
export async function revokeToken({ db }: Transaction, id: string, now: number): Promise<boolean> {
  const revocation = db
    .updateTable('tokens')
    .set({ revokedAt: now })
    .where('id', '=', id)
    .where('revokedAt', 'is', null);
  return (await revocation.executeTakeFirst()).numUpdatedRows > 0;
}

export function listGrants(db: Db, jobId: string): Promise<GrantRow[]> {
  return db.selectFrom('grants').selectAll().where('jobId', '=', jobId).orderBy('id').execute();
}

export async function removeSessions(db: Db, column: 'hash' | 'personId', value: string): Promise<void> {
  await db.deleteFrom('sessions').where(column, '=', value).execute();
}

export async function removeExpiredSessions(db: Db, now: number): Promise<void> {
  await db.deleteFrom('sessions').where('expiresAt', '<=', now).execute();
}
