import { migrate } from '../../src/adapters/database/migrate.ts';
import { sqliteDatabase } from '../../src/adapters/database/sqlite.ts';
import { Keyring } from '../../src/adapters/keys/keyring.ts';
import { namedSecrets } from '../../src/adapters/secrets/named.ts';
import { givenSigners, Signers } from '../../src/adapters/signers/signers.ts';
import { settingsSchema } from '../../src/core/settings/settings.ts';
import { signer } from './edges.ts';
import { clock, LEASE } from './world.ts';

/** What all schedules share, as it is slow to make. Each runs in a transaction that is rolled back. */
export async function install() {
  // SQLite keeps a database without a name in its cache.
  const database = sqliteDatabase('');
  await migrate(database);
  const db = await database.read(async (db) => db);
  const send = (kind) => async (sql) => (await db.executeQuery({ sql, parameters: [], query: { kind } })).rows;
  const master = { wrap: async (key) => key.toString('hex'), unwrap: async (text) => Buffer.from(text, 'hex') };
  const keyring = await Keyring.open({ read: database.read, write: (change) => change({ db }) }, clock, () => master);
  const settings = settingsSchema.parse({
    lease: `${LEASE}ms`,
    retryDelay: `${LEASE / 10}ms`,
    maxRetryDelay: `${LEASE}ms`,
    memoryBudget: '1GiB',
    unknownRetries: 1,
  });
  const signers = new Signers(settings, keyring, givenSigners(settings, { signer }), { data: '', clock, trust: [] });
  return {
    db,
    query: send('SelectQueryNode'),
    exec: send('RawNode'),
    keyring,
    settings,
    signers,
    secrets: namedSecrets(settings),
  };
}
