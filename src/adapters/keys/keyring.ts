import { createHmac, generateKeyPairSync } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { decrypt, encrypt, random } from '../../core/encryption.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { addKeys, listKeys } from '../database/keys.ts';
import type { KeyRow } from '../database/schema.ts';
import type { Store, Transaction } from '../database/store.ts';
import type { Master } from './master.ts';

interface Cipher {
  encrypt(text: string): string;
  decrypt(box: string): string;
}

/** Encrypts and decrypts what one job keeps in one retention class. Destroying the key destroys all of that. */
export interface JobKey extends Cipher {
  bytes: Buffer;
  wrapped: string;
}

type Purpose = KeyRow['purpose'];

const RECENT_KEYS = 2048;

export const newEvidenceKey = (): Buffer =>
  generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'der' });

function newCipher(key: Buffer, context: string): Cipher {
  return { encrypt: (text) => encrypt(key, text, context), decrypt: (box) => decrypt(key, box, context).toString() };
}

/** The installation's keys, which the master key wraps. One of them, `wrapping`, wraps the jobs' keys in turn. */
export class Keyring {
  readonly master: Master;
  /** Why this process cannot read the keys that another has added. */
  fault: UsageError | undefined;
  readonly #store: Store;
  readonly #clock: Clock;
  /** Oldest first. */
  readonly #keys = new Map<Purpose, { key: Buffer; activeFrom: number }[]>();
  /** An attempt uses its job's keys many times over. */
  readonly #recent = new Map<string, JobKey>();

  private constructor(store: Store, clock: Clock, master: Master) {
    this.#store = store;
    this.#clock = clock;
    this.master = master;
  }

  /** Makes the keys on first run. */
  static async open(
    store: Store,
    clock: Clock,
    openMaster: (isFirstRun: boolean) => Master | Promise<Master>,
  ): Promise<Keyring> {
    const rows = await store.read(listKeys);
    const keyring = new Keyring(store, clock, await openMaster(rows.length === 0));
    await keyring.#learn(rows);
    if (rows.length === 0)
      await keyring.add({ identifiers: random(32), evidence: newEvidenceKey(), wrapping: random(32) });
    return keyring;
  }

  /** Every generation of one key, the newest first. */
  generations(purpose: Purpose): Buffer[] {
    return this.#known(purpose)
      .map(({ key }) => key)
      .reverse();
  }

  /** Adds the next generation. If another process has just added one, that one stands. `record` shares its transaction. */
  async add(
    fresh: Partial<Record<Purpose, Buffer>>,
    activeFrom = 0,
    record?: (tx: Transaction) => void,
  ): Promise<void> {
    const rows = (Object.entries(fresh) as [Purpose, Buffer][]).map(async ([purpose, key]) => ({
      purpose,
      generation: this.#known(purpose).length + 1,
      wrapped: await this.master.wrap(key, purpose),
      activeFrom,
    }));
    const wrapped = await Promise.all(rows);
    const all = await this.#store.write((tx) => {
      record?.(tx);
      return addKeys(tx, wrapped);
    });
    await this.#learn(all);
  }

  /** Learns of keys that other processes have added. */
  async refresh(): Promise<void> {
    try {
      await this.#learn(await this.#store.read(listKeys));
      this.fault = undefined;
    } catch (error) {
      if (error instanceof UsageError) this.fault = error;
      throw error;
    }
  }

  /** A keyed digest of a caller's identifier. JSON keeps `["a:b","c"]` apart from `["a","b:c"]`. */
  digest(tenant: string, identifier: readonly string[]): string {
    return createHmac('sha256', this.#key('identifiers', 1))
      .update(JSON.stringify([tenant, identifier]))
      .digest('hex');
  }

  /** A key of the installation for one use. No caller's identifier can give the same bytes. */
  derived(...use: string[]): Buffer {
    return createHmac('sha256', this.#key('identifiers', 1)).update(JSON.stringify({ use })).digest();
  }

  /** For a record that belongs to no job. */
  cipherFor(recordId: string): Cipher {
    return newCipher(this.derived('records'), recordId);
  }

  newJobKey(jobId: string, bytes = random(32)): JobKey {
    const now = this.#clock.now();
    const generation = this.#known('wrapping').findLastIndex(({ activeFrom }) => activeFrom <= now) + 1;
    return this.#remember(jobId, bytes, `${generation}.${encrypt(this.#key('wrapping', generation), bytes, jobId)}`);
  }

  /** The key of the job's record, or another of its keys. */
  jobKey({ id, wrappedKey }: { id: string; wrappedKey: string }, wrapped = wrappedKey): JobKey {
    const known = this.#recent.get(id + wrapped);
    if (known) return known;
    const [generation, box = ''] = wrapped.split('.');
    return this.#remember(id, decrypt(this.#key('wrapping', Number(generation)), box, id), wrapped);
  }

  #remember(jobId: string, bytes: Buffer, wrapped: string): JobKey {
    const key = { bytes, wrapped, ...newCipher(bytes, jobId) };
    if (this.#recent.size >= RECENT_KEYS) this.#recent.clear();
    this.#recent.set(jobId + wrapped, key);
    return key;
  }

  #known(purpose: Purpose) {
    return this.#keys.get(purpose) ?? [];
  }

  #key(purpose: Purpose, generation: number): Buffer {
    const known = this.#known(purpose)[generation - 1];
    if (known) return known.key;
    throw new JobError(
      'unavailable',
      'The keys have been rotated, and this process cannot read the new ones. Check its master key.',
    );
  }

  async #learn(rows: KeyRow[]): Promise<void> {
    for (const { purpose, generation, wrapped, activeFrom } of rows) {
      if (generation <= this.#known(purpose).length) continue;
      const key = await this.master.unwrap(wrapped, purpose);
      if (generation > this.#known(purpose).length)
        this.#keys.set(purpose, [...this.#known(purpose), { key, activeFrom }]);
    }
  }
}
