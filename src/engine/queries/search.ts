import type { Db } from '../../adapters/database/store.ts';
import type { State } from '../../core/states.ts';

export interface Search {
  text: string;
  /** Of the text, read as a business key. */
  keyDigests: string[];
}

const SHA256 = /^[0-9a-f]{64}$/;
const ID = /^[0-9a-f-]{36}$/;
/** Ids begin with their time, so it is the end that tells them apart. */
const END_OF_ID = /^[0-9a-f-]{8,35}$/;

/** A union, so that each way of matching uses its own index. Keys are stored as digests, and match only whole. */
export function idsMatching(db: Db, tenant: string, { text, keyDigests }: Search) {
  const ids = db.selectFrom('jobs').select('id');
  const byKey = ids.where('keyDigest', 'in', keyDigests);
  const lower = text.toLowerCase();
  if (SHA256.test(lower)) return byKey.unionAll(ids.where('inputSha256', '=', lower));
  if (ID.test(lower)) return byKey.unionAll(ids.where('id', '=', lower));
  if (END_OF_ID.test(lower)) return byKey.unionAll(ids.where('tenant', '=', tenant).where('id', 'like', `%${lower}`));
  return byKey;
}

/** Read from the index of open jobs, which spares a walk through the tenant's whole history. */
export function openIds(db: Db, state: State | undefined) {
  const ids = db.selectFrom('jobs').select('id').where('finishedAt', 'is', null).where('deadline', '>', 0);
  return state ? ids.where('state', '=', state) : ids;
}
