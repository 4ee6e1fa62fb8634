import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Journal } from '../backup/journal.ts';
import { type Config, type ConfigOptions, loadConfig } from '../config/load.ts';
import { renewToken } from '../hashicorp/renewal.ts';
import { Keyring } from '../keys/keyring.ts';
import { givenSigners, type OwnSigners, Signers } from '../keys/signing.ts';
import { codeOf, isOutage, NoInstallation, UsageError } from '../lifecycle/errors.ts';
import { Pool } from '../pool/pool.ts';
import { namedSecrets } from '../secrets/named.ts';
import { trustedIn } from '../signers/trust.ts';
import { factOf } from '../store/facts.ts';
import type { Store } from '../store/store.ts';
import { readText } from '../system/files.ts';
import { TemplateStore } from '../templates/store.ts';
import { Vault } from '../vault/vault.ts';
import { openWorkRoot } from '../workspace/root.ts';
import { signCheckpoints } from './checkpoints.ts';
import type { Context } from './context.ts';
import { enforceDeadlines } from './deadlines.ts';
import { startDuties } from './duty.ts';
import { collectGarbage } from './garbage.ts';
import { Gate } from './gate.ts';
import { Meter } from './meter.ts';
import { ownBlobs } from './own-vault.ts';
import { embeddedPath, hostIdOf, movedPath, openJournal, openMaster, PARTS } from './parts.ts';
import { reconcile } from './reconcile.ts';
import { usageRecorder } from './usage.ts';
import { Worker } from './worker.ts';

export interface OpenOptions extends ConfigOptions, OwnSigners {
  /** Whether to make an installation where there is none. Default: true. */
  create?: boolean | undefined;
}

/** Wires the parts together, repairs what a crash left, and starts the background duties. */
export async function openContext(
  options: OpenOptions,
  parts = PARTS,
  { answersRequests = false, config = loadConfig(options) } = {},
): Promise<Context & { close(): Promise<void> }> {
  const { data, settings } = config;
  const given = givenSigners(settings, options);
  const trust = trustedIn('trustFile', settings.trustFile);
  if (!settings.databaseUrl && existsSync(movedPath(data)))
    throw hasMoved(readText(movedPath(data), 'the file').trim());
  if (options.create === false) await requireInstallation(config);
  prepareDataDirectory(data);
  const pool = new Pool({ ...settings, trust });
  const pacing = answersRequests ? { longestTransaction: 4 } : { hasOtherWork: () => pool.hasBacklog };
  const store = await parts.openStore(config, pacing);
  try {
    await refuseMoved(store);
    const clock = parts.clock ?? store.clock;
    const keyring = await Keyring.open(store, clock, (isFirstRun) => openMaster(config, isFirstRun));
    const context: Context = {
      data,
      settings,
      clock,
      store,
      keyring,
      signers: new Signers(settings, keyring, given, { data, clock, trust }),
      trust,
      secrets: namedSecrets(settings),
      templates: new TemplateStore(store),
      vault: new Vault(ownBlobs(await parts.openBlobs(config), store, keyring)),
      journal: new Journal(() => openJournal(parts, config), keyring.derived('journal')),
      pool,
      root: openWorkRoot(settings.workRoot ?? join(data, 'work'), keyring.digest('', ['work root']).slice(0, 8)),
      worker: new Worker(store, clock, settings, hostIdOf(config)),
      meter: new Meter(store),
      memory: new Gate(settings.memoryBudget),
      diskLine: new Gate(1),
    };
    store.beforeCommit((tx) => context.journal.record(tx, context.worker.id, clock.now()));
    await learnOfRestore(context);
    // What only reads must work while nothing can be written. The periodic runs make these repairs up.
    for (const repair of [reconcile, enforceDeadlines])
      await repair(context).catch((error) => isOutage(error) || Promise.reject(error));
    const stopDuties = startDuties(context, {
      own: [
        learnOfRestore,
        reconcile,
        () => keyring.refresh(),
        () => context.journal.markEnd(store),
        () => context.vault.blobs.files.sweep(),
        usageRecorder(),
        () => context.meter.flush(),
      ],
      shared: { deadlines: enforceDeadlines, garbage: collectGarbage, checkpoints: signCheckpoints },
    });
    const stopRenewing = renewToken(settings.vaultServer);
    async function close(): Promise<void> {
      stopRenewing();
      await Promise.all([stopDuties(), pool.close()]);
      await Promise.all([context.meter.flush(), context.signers.close()]);
      // A mark that lags is still true.
      await context.journal.markEnd(store).catch(() => {});
      await store.close();
    }
    return { ...context, close };
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function learnOfRestore({ store, worker }: Context): Promise<void> {
  worker.isSigningOff &&= (await store.read((db) => factOf(db, 'signingOff'))) !== undefined;
}

async function requireInstallation({ data, settings: { databaseUrl } }: Config): Promise<void> {
  if (databaseUrl) return (await import('../store/postgres/database.ts')).requireTables(databaseUrl);
  try {
    accessSync(embeddedPath(data));
  } catch (error) {
    // A directory that may not be read gets its own message later.
    if (codeOf(error) === 'ENOENT') throw new NoInstallation(data, 'Check --data, or CHANCERY_DATA.');
  }
}

const hasMoved = (place: string) =>
  new UsageError(`This installation has moved to ${place}. Set databaseUrl to that database.`);

async function refuseMoved(store: Store): Promise<void> {
  const [movedTo, movingTo] = await store.read((db) => Promise.all([factOf(db, 'movedTo'), factOf(db, 'movingTo')]));
  if (movedTo) throw hasMoved(movedTo);
  if (movingTo)
    throw new UsageError(
      `This installation is being moved to ${movingTo}. Let "chancery migrate" finish, or run it again.`,
    );
}

export function prepareDataDirectory(data: string): void {
  try {
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot use ${data} as the data directory (${codeOf(error)}). Name another with --data.`);
  }
}
