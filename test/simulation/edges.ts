// The doubles: the PDF threads, the signer, the vault's storage, and the way to the database.
import { generateKeyPairSync, hash, sign } from 'node:crypto';
import { tableQueue } from '../../src/adapters/database/table-queue.ts';
import { JobError } from '../../src/core/errors.ts';
import { clock, LEASE, world } from './world.ts';

export const PASSWORD = 'PASS-WORD';
const outage = () => new JobError('unavailable', 'It does not answer.');

/** A call over a network. It can fail before it takes effect, or after, and either way can be slow. */
async function remote(part, label, effect) {
  const travel = (way) => world.wait(`${label} ${way}`, world.strikes(`${part} stalls`) ? 3 * LEASE : 4);
  await travel('arrives');
  if (world.strikes(`${part} refuses`)) throw outage();
  const result = await effect();
  await travel('returns');
  if (world.strikes(`${label} reply lost`)) throw outage();
  return result;
}

/** Like the real pool, it writes nothing once it has settled. */
export const pool = {
  async run(_task, { input, passwords, destination }, { signal }) {
    signal.throwIfAborted();
    await world.wait('decrypt starts', 10);
    signal.throwIfAborted();
    if (!passwords.includes(PASSWORD)) throw new JobError('wrong_password', 'No password opens it.');
    for (const file of destination.descriptors) file.hasPlaintext = true;
    world.isCritical = true;
    await world.wait('decrypt ends', world.strikes('slow document') ? 2 * LEASE : 60);
    signal.throwIfAborted();
    if (world.strikes('unknown error')) throw new Error('The thread died.');
    return { sha256: hash('sha256', input.sha256), size: input.size, pages: 1, encryption: null, repairs: [] };
  },
};

const { publicKey, privateKey } = generateKeyPairSync('ed25519');

export const signer = {
  publicKey,
  calls: [],
  sign: (bytes, { idempotencyKey }) =>
    remote('signer', 'signer', () => {
      if (signer.calls.some((call) => call.idempotencyKey === idempotencyKey)) world.count('signer asked again');
      signer.calls.push({ bytes, idempotencyKey });
      return sign(null, bytes, privateKey);
    }),
};

/** The bytes of an object are never read, so `objects` has only the ids. */
export const blobsIn = (objects: Set<string>) => ({
  put: (id) => remote('vault', 'vault', () => objects.add(id)),
  remove: (id) => remote('vault', 'vault', () => objects.delete(id)),
  verify: async () => {},
  identify: async () => 'vault',
  files: { pathOf: (id) => id, using: (_ids, _signal, use) => use() },
});

/** One process's connection. Writers share one lock on both back ends, so a transaction is one step. */
export function connectTo({ db, exec }) {
  const queue = tableQueue(db);
  async function transaction(work) {
    await exec('savepoint "write"');
    try {
      const result = await work(db);
      if (world.strikes('commit fails')) throw new Error('database or disk is full');
      return result;
    } catch (error) {
      await exec('rollback to "write"');
      throw error;
    } finally {
      await exec('release "write"');
    }
  }
  return {
    kind: 'sqlite',
    clock,
    read: (query) => remote('store', 'read', () => query(db)),
    transact: (work) => remote('store', 'commit', () => transaction(work)),
    queue: {
      ...queue,
      // A ticket whose reply is lost would stay handed out, where pg-boss lets its lease lapse.
      async take(capacity) {
        await world.wait('take arrives');
        const tickets = await queue.take(capacity);
        await world.wait('take returns');
        return tickets;
      },
    },
    close: async () => {},
  };
}
