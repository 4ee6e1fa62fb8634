import { createPrivateKey } from 'node:crypto';
import { Keyring } from '../../src/adapters/keys/keyring.ts';
import { namedSecrets } from '../../src/adapters/secrets/named.ts';
import { checkedSigner, keySigner } from '../../src/adapters/signers/evidence.ts';
import { settingsSchema } from '../../src/core/settings/settings.ts';
import { documentSigner, master, signer } from './edges.ts';
import { newDatabase } from './sqlite.ts';
import { clock, LEASE, World } from './world.ts';

/** What all schedules share, as it is slow to make. Each runs in a transaction that is rolled back. */
export async function install() {
  const [own, view] = [await newDatabase(), await newDatabase()];
  view.exec('begin');
  new World(0);
  const store = { read: (query) => query(own.db), write: (change) => change(own) };
  const keyring = await Keyring.open(store, clock, () => master);
  const settings = settingsSchema.parse({
    ...Object.fromEntries(
      ['lease', 'maxRetryDelay', 'maxDeliveryDelay', 'stallWarning'].map((name) => [name, `${LEASE}ms`]),
    ),
    retryDelay: `${LEASE / 10}ms`,
    stateWarning: `${2 * LEASE}ms`,
    memoryBudget: '1GiB',
    unknownRetries: 1,
    smtp: { host: '127.0.0.1', from: 'office@school.example' },
    publicUrl: 'https://school.example',
  });
  const signers = {
    names: ['custom'],
    defaultName: 'custom',
    evidence: checkedSigner(signer),
    checkpoints: keySigner(createPrivateKey({ key: keyring.generations('evidence')[0], type: 'pkcs8', format: 'der' })),
    named: async () => documentSigner,
    sound: async () => documentSigner,
    check: async () => {},
  };
  return { ...own, view, settings, signers, secrets: namedSecrets(settings) };
}
