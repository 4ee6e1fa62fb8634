import { select } from './statements.ts';
import type { Db } from './store.ts';

/** What is known of the installation as a whole. */
export type Fact = 'moveId' | 'movingTo' | 'movedTo' | 'movedFrom';

export async function factOf(db: Db, name: Fact): Promise<string | undefined> {
  return (await select(db, 'facts', { name }))[0]?.value;
}

export async function setFact(db: Db, name: Fact, value: string | undefined): Promise<void> {
  await db.deleteFrom('facts').where('name', '=', name).execute();
  if (value !== undefined) await db.insertInto('facts').values({ name, value }).execute();
}
