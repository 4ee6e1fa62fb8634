import { recordOperation } from '../../adapters/database/events.ts';
import type { Db } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import type { Context } from '../../engine/context.ts';
import { PERSON } from '../access/sessions.ts';
import type { Pass } from './ask.ts';
import { isTenantHeld } from './excuses.ts';
import { allPolicies } from './policies.ts';

/** A person's name explains their events, so it is kept after their last session as long as the default policy keeps events. */
export async function deleteNames({ store, clock }: Context, { tenant, actor }: Pass): Promise<void> {
  const now = clock.now();
  async function findDue(db: Db) {
    const period = (await allPolicies(db, tenant)).findLast(({ name }) => name === 'default')?.events ?? null;
    if (period === null || (await isTenantHeld(db, tenant, now))) return [];
    const people = db.selectFrom('tokens').selectAll().where('tenant', '=', tenant).where('hash', 'like', `${PERSON}%`);
    return people
      .where('label', 'is not', null)
      .where('expiresAt', '<=', now - period)
      .execute();
  }
  if ((await store.read(findDue)).length === 0) return;
  await store.write(async (tx) => {
    for (const person of await findDue(tx.db)) {
      await putRows(tx.db, 'tokens', [{ ...person, label: null }]);
      recordOperation(tx, tenant, { action: 'name_deleted', subject: person.id }, { actor, now });
    }
  });
  await store.scrub();
}
