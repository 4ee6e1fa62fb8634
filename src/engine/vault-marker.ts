import { join } from 'node:path';
import { getFact, setFact } from '../adapters/database/facts.ts';
import type { Db, Store } from '../adapters/database/store.ts';
import type { Keyring } from '../adapters/keys/keyring.ts';
import { mountDepthOf } from '../adapters/system/mounts.ts';
import type { Blobs } from '../adapters/vault/blobs.ts';
import { ForeignVault, type MarkedBlobs, markedBlobs } from '../adapters/vault/marked.ts';
import { UsageError } from '../core/errors.ts';
import type { Context } from './context.ts';

/** More than one, since an object may be lost, or be deleted meanwhile. */
const SAMPLE = 16;

/** Ties `blobs` to the installation whose records are in `store`. Nothing is read or written until they are used. */
export function ownBlobs(blobs: Blobs, store: Store, keyring: Keyring): MarkedBlobs {
  const location = keyring.derived('vault location', blobs.location).toString('hex');
  const wasMarked = async () => (await store.read((db) => getFact(db, 'markedVault'))) === location;
  const marker = `chancery-vault-${keyring.derived('vault marker').toString('hex', 0, 8)}`;
  const mountDepth = () => (blobs.isRemote ? 0 : mountDepthOf(join(blobs.location, marker)));
  const markedDepth = async () => Number((await store.read((db) => getFact(db, 'vaultMountDepth'))) ?? 0);
  return markedBlobs(blobs, {
    marker,
    sample: () => store.read(oldestStored),
    wasMarked,
    async noteMarked() {
      const depth = mountDepth();
      if ((await wasMarked()) && depth === (await markedDepth())) return;
      await store.write(
        async ({ db }) => {
          await setFact(db, 'markedVault', location);
          await setFact(db, 'vaultMountDepth', String(depth));
        },
        { journal: 'never' },
      );
    },
    isUnmounted: async () => (await wasMarked()) && mountDepth() < (await markedDepth()),
  });
}

/** The oldest, since the newest may be what was written to a bare mount point. */
async function oldestStored(db: Db): Promise<string[]> {
  const stored = db.selectFrom('objects').select('id').where('size', 'is not', null).where('deletedAt', 'is', null);
  const oldest = stored.orderBy('id').limit(SAMPLE);
  // A copy of the vault, such as `migrate` makes, has only those that are kept.
  const rows = [...(await oldest.where('state', '=', 'kept').execute()), ...(await oldest.execute())];
  return [...new Set(rows.map(({ id }) => id))];
}

/** Refuses to begin work on a vault that is not this installation's, where waiting would not help. */
export async function checkVault({ vault }: Context): Promise<void> {
  await vault.blobs.verify?.().catch((error) => {
    throw error instanceof ForeignVault ? new UsageError(error.message, { cause: error }) : error;
  });
}
