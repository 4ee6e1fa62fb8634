import { createHmac, createSecretKey, generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { UsageError } from '../lifecycle/errors.ts';
import { addKeys, listKeys } from '../store/keys.ts';
import type { KeyRow } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import { lock, random, unlock } from './box.ts';
import { loadMasterKey } from './master.ts';

/** Locks and unlocks what one job keeps in one retention class. Destroying the key destroys all of that. */
export interface JobKey {
  bytes: Buffer;
  wrapped: string;
  lock(text: string): string;
  unlock(box: string): string;
}

type Purpose = KeyRow['purpose'];

export interface Keyring {
  /** Every generation of one of the installation's keys, the newest first. The list stays the same object until it changes. */
  generations(purpose: Purpose): Buffer[];
  /** Adds the next generation. If another process has just added one, that one stands. */
  add(keys: Partial<Record<Purpose, Buffer>>): Promise<void>;
  /** Learns of keys that other processes have added. */
  refresh(): Promise<void>;
  /** A keyed digest of a caller's identifier. JSON keeps `["a:b","c"]` apart from `["a","b:c"]`. */
  digest(tenant: string, identifier: readonly string[]): string;
  newJobKey(jobId: string): JobKey;
  /** The key of the job's record, or another of its keys. */
  jobKey(job: { id: string; wrappedKey: string }, wrapped?: string): JobKey;
}

const RECENT_KEYS = 2048;

export const newEvidenceKey = (): Buffer =>
  generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'der' });

/** Opens the keys in the store, which the master key wraps, and makes them on first run. */
export async function openKeyring(store: Store, data: string, masterKeyFile: string | undefined): Promise<Keyring> {
  const found = await store.read(listKeys);
  const path = masterKeyFile ?? join(data, 'master.key');
  const master = loadMasterKey(path, found.length === 0 && masterKeyFile === undefined);
  const keys = new Map<Purpose, Buffer[]>();
  const generations = (purpose: Purpose) => keys.get(purpose) ?? [];

  function learn(rows: KeyRow[]): void {
    for (const { purpose, generation, wrapped } of rows) {
      if (generation <= generations(purpose).length) continue;
      try {
        keys.set(purpose, [unlock(master, wrapped, purpose), ...generations(purpose)]);
      } catch {
        throw new UsageError(`masterKeyFile: ${path} is not the key of this data directory. Restore the right one.`);
      }
    }
  }
  async function add(fresh: Partial<Record<Purpose, Buffer>>): Promise<void> {
    const rows = (Object.entries(fresh) as [Purpose, Buffer][]).map(([purpose, key]) => ({
      purpose,
      generation: generations(purpose).length + 1,
      wrapped: lock(master, key, purpose),
    }));
    learn(await store.write((tx) => addKeys(tx, rows)));
  }

  learn(found);
  if (found.length === 0) await add({ identifiers: random(32), evidence: newEvidenceKey() });
  const identifiers = createSecretKey(generations('identifiers')[0] as Buffer);
  /** An attempt uses its job's keys many times over. */
  const recent = new Map<string, JobKey>();
  function jobKey(jobId: string, bytes: Buffer, wrapped: string): JobKey {
    const key: JobKey = {
      bytes,
      wrapped,
      lock: (text) => lock(bytes, text, jobId),
      unlock: (box) => unlock(bytes, box, jobId).toString(),
    };
    if (recent.size >= RECENT_KEYS) recent.clear();
    recent.set(jobId + wrapped, key);
    return key;
  }

  return {
    generations,
    add,
    refresh: async () => learn(await store.read(listKeys)),
    digest: (tenant, identifier) =>
      createHmac('sha256', identifiers)
        .update(JSON.stringify([tenant, identifier]))
        .digest('hex'),
    newJobKey(jobId) {
      const key = random(32);
      return jobKey(jobId, key, lock(master, key, jobId));
    },
    jobKey: ({ id, wrappedKey }, wrapped = wrappedKey) =>
      recent.get(id + wrapped) ?? jobKey(id, unlock(master, wrapped, id), wrapped),
  };
}
