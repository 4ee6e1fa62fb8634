import { insert, select } from './statements.ts';
import type { Db } from './store.ts';

/** Those that go with the records into a backup or another database. */
const LASTING_FACTS = ['journalHead', 'signingOff', 'limitsLifted'] as const;

/** What is known of the installation as a whole. */
type Fact =
  | 'moveId'
  | 'movingTo'
  | 'movedTo'
  | 'movedFrom'
  | 'markedVault'
  | 'vaultMountDepth'
  | 'probedAt'
  | 'mailPause'
  | 'mailSlot'
  | (typeof LASTING_FACTS)[number];

export async function getFact(db: Db, name: Fact): Promise<string | undefined> {
  return (await select(db, 'facts', { name }))[0]?.value;
}

export async function setFact(db: Db, name: Fact, value: string | undefined): Promise<void> {
  if (value === undefined) await db.deleteFrom('facts').where('name', '=', name).execute();
  else await insert(db, 'facts', [{ name, value }], ['name']);
}

export function lastingFacts(db: Db) {
  return db.selectFrom('facts').selectAll().where('name', 'in', LASTING_FACTS).execute();
}
