import type { LinkRow } from '../../adapters/database/service-schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';

/** A message's link has the id `DELIVERY-ID.POSITION`. */
export const deliveryIdOf = (linkId: string): string | undefined => /^(.+)\.\d+$/.exec(linkId)?.[1];

/** A link that exists gets the new expiry, and stays revoked if it was. */
export async function putLink({ db }: Transaction, link: LinkRow): Promise<void> {
  await db
    .insertInto('links')
    .values(link)
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ expiresAt: link.expiresAt }))
    .execute();
}

export function findLink(db: Db, hash: string): Promise<LinkRow | undefined> {
  return db.selectFrom('links').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export function listLinks(db: Db, jobId: string): Promise<LinkRow[]> {
  return db.selectFrom('links').selectAll().where('jobId', '=', jobId).execute();
}

export async function listRevokedLinks(db: Db, jobId: string): Promise<string[]> {
  const revoked = db.selectFrom('links').select('id').where('jobId', '=', jobId).where('revokedAt', 'is not', null);
  return (await revoked.execute()).map(({ id }) => id);
}

/** Revokes one of a job's links, or all, and gives the ids of those that still stood. */
export async function revokeLinks(
  { db }: Transaction,
  jobId: string,
  id: string | undefined,
  now: number,
): Promise<string[]> {
  const standing = db
    .updateTable('links')
    .set({ revokedAt: now })
    .where('jobId', '=', jobId)
    .where('revokedAt', 'is', null);
  const rows = await (id === undefined ? standing : standing.where('id', '=', id)).returning('id').execute();
  return rows.map((row) => row.id);
}
