import pMap from 'p-map';
import { garbage, markDeleted } from '../store/objects.ts';
import type { Context } from './context.ts';

const PAGE = 200;

/** Removes from the vault what no job needs: the leavings of failed attempts and of rejected jobs. */
export async function collectGarbage(context: Context): Promise<void> {
  const { store, vault, clock, settings } = context;
  for (;;) {
    const ids = await store.read((db) => garbage(db, clock.now() - 2 * settings.uploadTimeLimit, PAGE));
    if (ids.length === 0) return;
    await pMap(ids, (id) => vault.blobs.remove(id), { concurrency: 8 });
    await store.write((tx) => markDeleted(tx, ids, clock.now()));
  }
}
