import { listKeys } from '../../adapters/database/keys.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { liveBackups, noteRetirement, readRetirements } from './queries.ts';

type Installation = Pick<Context, 'store' | 'keyring' | 'clock'>;

/**
 * Drops from this host's key file the earlier master keys that no backup needs. A backup needs those that were retired
 * after it was begun. A key whose retirement is not on record, as after a restore, counts as retired when it is seen.
 */
export async function dropEarlierKeys({ store, keyring: { master }, clock }: Installation): Promise<void> {
  async function survey(db: Db) {
    const earlier = master.earlier(await listKeys(db));
    const [retirements, [oldest]] = [await readRetirements(db), await liveBackups(db)];
    const isNeeded = (digest: string) => oldest && oldest.createdAt <= (retirements.get(digest) ?? Infinity);
    return {
      unneeded: earlier.filter((digest) => !isNeeded(digest)),
      undated: earlier.filter((digest) => isNeeded(digest) && !retirements.has(digest)),
    };
  }
  if (Object.values(await store.read(survey)).flat().length === 0) return;
  // The database's write lock keeps a rotation from changing the file meanwhile.
  await store.write(
    async ({ db }) => {
      const { unneeded, undated } = await survey(db);
      for (const digest of undated) await noteRetirement(db, digest, clock.now());
      if (unneeded.length > 0) master.drop(unneeded);
    },
    { journal: 'never' },
  );
}
