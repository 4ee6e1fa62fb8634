import { createHmac, createPrivateKey, createSecretKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { join } from 'node:path';
import { UsageError } from '../lifecycle/errors.ts';
import { addKeys, listKeys } from '../store/keys.ts';
import type { KeyRow } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import { lock, random, unlock } from './box.ts';
import { loadMasterKey } from './master.ts';

/** Locks and unlocks what one job records about people and paths. Destroying its key destroys all of that. */
export interface JobKey {
  wrapped: string;
  lock(text: string): string;
  unlock(box: string): string;
}

export interface Keyring {
  /** The evidence key that was made on first run. */
  evidenceKey: KeyObject;
  /** A keyed digest of a caller's identifier. JSON keeps `["a:b","c"]` apart from `["a","b:c"]`. */
  digest(tenant: string, identifier: readonly string[]): string;
  newJobKey(jobId: string): JobKey;
  jobKey(job: { id: string; wrappedKey: string }): JobKey;
}

/** Opens the keys in the store, which the master key wraps, and makes them on first run. */
export async function openKeyring(store: Store, data: string, masterKeyFile: string | undefined): Promise<Keyring> {
  let rows = await store.read(listKeys);
  const path = masterKeyFile ?? join(data, 'master.key');
  const master = loadMasterKey(path, rows.length === 0 && masterKeyFile === undefined);
  if (rows.length === 0) {
    const { privateKey } = generateKeyPairSync('ed25519');
    const fresh = { identifiers: random(32), evidence: privateKey.export({ type: 'pkcs8', format: 'der' }) };
    const wrapped = (purpose: KeyRow['purpose']) => ({
      purpose,
      generation: 1,
      wrapped: lock(master, fresh[purpose], purpose),
    });
    rows = await store.write((tx) => addKeys(tx, [wrapped('identifiers'), wrapped('evidence')]));
  }

  function unwrap(purpose: KeyRow['purpose']): Buffer {
    try {
      return unlock(master, rows.findLast((row) => row.purpose === purpose)?.wrapped ?? '', purpose);
    } catch {
      throw new UsageError(`masterKeyFile: ${path} is not the key of this data directory. Restore the right one.`);
    }
  }
  const identifiers = createSecretKey(unwrap('identifiers'));
  const jobKey = (jobId: string, key: Buffer, wrapped: string): JobKey => ({
    wrapped,
    lock: (text) => lock(key, text, jobId),
    unlock: (box) => unlock(key, box, jobId).toString(),
  });

  return {
    evidenceKey: createPrivateKey({ key: unwrap('evidence'), type: 'pkcs8', format: 'der' }),
    digest: (tenant, identifier) =>
      createHmac('sha256', identifiers)
        .update(JSON.stringify([tenant, identifier]))
        .digest('hex'),
    newJobKey(jobId) {
      const key = random(32);
      return jobKey(jobId, key, lock(master, key, jobId));
    },
    jobKey: ({ id, wrappedKey }) => jobKey(id, unlock(master, wrappedKey, id), wrappedKey),
  };
}
