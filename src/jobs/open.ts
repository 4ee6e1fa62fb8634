import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type ConfigOptions, loadConfig } from '../config/load.ts';
import { Keyring } from '../keys/keyring.ts';
import { fileMaster } from '../keys/master.ts';
import { givenSigners, type OwnSigners, Signers } from '../keys/signing.ts';
import { type Clock, systemClock } from '../lifecycle/clock.ts';
import { codeOf, messageOf, UsageError } from '../lifecycle/errors.ts';
import { Pool } from '../pool/pool.ts';
import { namedSecrets } from '../secrets/named.ts';
import { trustedIn } from '../signers/trust.ts';
import { tableQueue } from '../store/queue.ts';
import { sqliteDialect } from '../store/sqlite.ts';
import { openStore, type Pacing, type Store } from '../store/store.ts';
import { TemplateStore } from '../templates/store.ts';
import type { Blobs } from '../vault/blobs.ts';
import { folderBlobs } from '../vault/folder.ts';
import { Vault } from '../vault/vault.ts';
import { openWorkRoot } from '../workspace/root.ts';
import type { Context } from './context.ts';
import { enforceDeadlines } from './deadlines.ts';
import { repeat } from './duty.ts';
import { collectGarbage } from './garbage.ts';
import { Gate } from './gate.ts';
import { reconcile } from './reconcile.ts';
import { BEATS_A_LEASE, Worker } from './worker.ts';

export interface OpenOptions extends ConfigOptions, OwnSigners {}

export interface Parts {
  clock: Clock;
  openStore(data: string, pacing?: Pacing): Promise<Store>;
  openBlobs(data: string): Blobs;
}

export const PARTS: Parts = {
  clock: systemClock,
  async openStore(data, pacing) {
    const path = join(data, 'chancery.db');
    try {
      return await openStore(sqliteDialect(path), pacing);
    } catch (error) {
      throw new UsageError(`Cannot open the database ${path}: ${messageOf(error)}.`);
    }
  },
  openBlobs: (data) => folderBlobs(join(data, 'vault')),
};

/** Wires the parts together, repairs what a crash left, and starts the background duties. */
export async function openContext(
  options: OpenOptions,
  parts = PARTS,
  { answersRequests = false } = {},
): Promise<Context & { close(): Promise<void> }> {
  const { clock } = parts;
  const { data, settings } = loadConfig(options);
  const { masterKeyFile, workRoot = join(data, 'work') } = settings;
  const given = givenSigners(settings, options);
  const trust = trustedIn('trustFile', settings.trustFile);
  prepareDataDirectory(data);
  const pool = new Pool({ ...settings, trust });
  const store = await parts.openStore(
    data,
    answersRequests ? { longestTransaction: 4 } : { hasOtherWork: () => pool.hasBacklog },
  );
  try {
    const keyring = await Keyring.open(store, clock, (isFirstRun) =>
      fileMaster(masterKeyFile ?? join(data, 'master.key'), isFirstRun && !masterKeyFile),
    );
    const context: Context = {
      data,
      settings,
      clock,
      store,
      queue: tableQueue(store),
      keyring,
      signers: new Signers(settings, keyring, given),
      trust,
      secrets: namedSecrets(settings),
      templates: new TemplateStore(store),
      vault: new Vault(parts.openBlobs(data)),
      pool,
      root: openWorkRoot(workRoot, keyring.digest('', ['work root']).slice(0, 8)),
      worker: new Worker(store, clock, settings.lease),
      memory: new Gate(settings.memoryBudget),
      diskLine: new Gate(1),
    };
    for (const duty of [reconcile, enforceDeadlines]) await duty(context);
    const duties = [reconcile, enforceDeadlines, collectGarbage, () => keyring.refresh()];
    const stops = duties.map((duty) => repeat(clock, settings.lease / BEATS_A_LEASE, () => duty(context)));
    async function close(): Promise<void> {
      await Promise.all([...stops.map((stop) => stop()), pool.close()]);
      await context.signers.close();
      await store.close();
    }
    return { ...context, close };
  } catch (error) {
    await store.close();
    throw error;
  }
}

function prepareDataDirectory(data: string): void {
  try {
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot use ${data} as the data directory (${codeOf(error)}). Name another with --data.`);
  }
}
