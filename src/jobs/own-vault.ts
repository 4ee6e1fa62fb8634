import { buffer } from 'node:stream/consumers';
import { isOutage, UsageError } from '../lifecycle/errors.ts';
import { newestKept } from '../store/objects.ts';
import type { Context } from './context.ts';

/** More than one, since an object may be damaged, or be deleted meanwhile. */
const SAMPLE = 3;

/**
 * Refuses a vault that lacks what the shared records say it holds. Other hosts could not read what is written to it,
 * and a deletion from it would delete nothing.
 */
export async function checkVault({ store, vault }: Context): Promise<void> {
  if (store.kind === 'sqlite') return;
  const sample = () => store.read((db) => newestKept(db, SAMPLE));
  const ids = await sample();
  for (const id of ids) {
    const found = await buffer(vault.blobs.get(id, 0, 1)).catch((error) => isOutage(error) && Promise.reject(error));
    if (found) return;
  }
  if ((await sample()).some((id) => ids.includes(id)))
    throw new UsageError("The vault does not hold this installation's documents. Check s3Url and vaultFolder.");
}
