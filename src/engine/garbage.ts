import pMap from 'p-map';
import type { Context } from './context.ts';
import { discardStaged, garbage, markDeleted } from './queries/objects.ts';

const PAGE = 200;
const AT_ONCE = 8;

/** A write to the vault that began before this is taken to have ended. */
export const abandonedBefore = ({ clock, settings }: Context): number => clock.now() - 2 * settings.uploadTimeLimit;

/** Removes from the vault what no job needs: the leavings of failed attempts and of rejected jobs. */
export async function collectGarbage(context: Context): Promise<void> {
  const { store, vault, clock } = context;
  for (;;) {
    const abandonedAt = abandonedBefore(context);
    const ids = await store.read((db) => garbage(db, abandonedAt, PAGE));
    if (ids.length === 0) return;
    // The journal has this first, or a restore would miss them.
    await store.write((tx) => Promise.all(ids.map((id) => discardStaged(tx, id))), { locks: ids });
    // One object that will not go must not keep the others.
    const gone: string[] = [];
    const faults: unknown[] = [];
    async function remove(id: string): Promise<void> {
      if (faults.length >= AT_ONCE) return;
      await vault.blobs.remove(id).then(
        () => gone.push(id),
        (error) => faults.push(error),
      );
    }
    await pMap(ids, remove, { concurrency: AT_ONCE });
    if (gone.length > 0)
      await store.write((tx) => markDeleted(tx, gone, clock.now(), abandonedAt), { locks: gone, journal: 'later' });
    if (faults.length > 0) throw faults[0];
  }
}
