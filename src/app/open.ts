import { accessSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, loadConfig } from '../adapters/config.ts';
import { getFact } from '../adapters/database/facts.ts';
import type { Store } from '../adapters/database/store.ts';
import { renewToken } from '../adapters/hashicorp/renewal.ts';
import { Keyring } from '../adapters/keys/keyring.ts';
import type { OpenOptions } from '../adapters/open.ts';
import {
  ADAPTERS,
  embeddedPath,
  loadHostId,
  movedPath,
  openJournal,
  openMaster,
  prepareDataDirectory,
} from '../adapters/open.ts';
import { namedSecrets } from '../adapters/secrets/named.ts';
import { trustedIn } from '../adapters/signers/chain.ts';
import { givenSigners, Signers } from '../adapters/signers/signers.ts';
import { readText } from '../adapters/system/files.ts';
import { Pool } from '../adapters/threads/pool.ts';
import { Vault } from '../adapters/vault/vault.ts';
import { openWorkRoot } from '../adapters/workspace/root.ts';
import { codeOf, isOutage, NoInstallation, UsageError } from '../core/errors.ts';
import { signCheckpoints } from '../engine/checkpoints.ts';
import type { Context } from '../engine/context.ts';
import { enforceDeadlines } from '../engine/deadlines.ts';
import { collectGarbage } from '../engine/garbage.ts';
import { Meter } from '../engine/meter.ts';
import { startPeriodicTasks } from '../engine/periodic.ts';
import { reconcile } from '../engine/reconcile.ts';
import { Semaphore } from '../engine/semaphore.ts';
import { usageRecorder } from '../engine/usage.ts';
import { ownBlobs } from '../engine/vault-marker.ts';
import { Worker } from '../engine/worker.ts';
import { Journal } from '../features/backup/journal.ts';
import { Keeper } from '../features/backup/keeper.ts';
import { announceOutcomes } from '../features/delivery/queries.ts';
import { TemplateStore } from '../features/templates/store.ts';
import { WordLetters } from '../kinds/packet/word-letters.ts';
import { HOOKS, KINDS } from './registry.ts';

/** Wires the parts together, repairs what a crash left, and starts the periodic tasks. */
export async function openContext(
  options: OpenOptions,
  parts = ADAPTERS,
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
    const mark = keyring.digest('', ['work root']).slice(0, 8);
    const root = openWorkRoot(settings.workRoot ?? join(data, 'work'), mark, settings.lease);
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
      kinds: KINDS,
      hooks: HOOKS,
      pool,
      root,
      word: new WordLetters(settings, root),
      worker: new Worker(store, clock, settings, loadHostId(config)),
      meter: new Meter(store),
      memory: new Semaphore(settings.memoryBudget),
      diskLine: new Semaphore(1),
    };
    store.beforeCommit(announceOutcomes);
    store.keepJournal(new Keeper(store, context.journal, clock, { worker: () => context.worker.row }));
    await learnOfRestore(context);
    // What only reads must work while nothing can be written. The periodic runs make these repairs up.
    for (const repair of [reconcile, enforceDeadlines])
      await repair(context).catch((error) => isOutage(error) || Promise.reject(error));
    const stopTasks = startPeriodicTasks(context, {
      own: [
        learnOfRestore,
        reconcile,
        () => keyring.refresh(),
        () => context.journal.catchUp(store),
        () => context.vault.blobs.files.sweep(),
        usageRecorder(),
        () => context.meter.flush(),
      ],
      shared: { deadlines: enforceDeadlines, garbage: collectGarbage, checkpoints: signCheckpoints },
    });
    const stopRenewing = renewToken(settings.vaultServer);
    async function close(): Promise<void> {
      stopRenewing();
      await Promise.all([stopTasks(), pool.close(), context.word.close()]);
      await Promise.all([context.meter.flush(), context.signers.close()]);
      // The queue outlasts this process, and a mark that lags is still true.
      await context.journal.catchUp(store).catch(() => {});
      await store.close();
    }
    return { ...context, close };
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function learnOfRestore({ store, worker }: Context): Promise<void> {
  worker.isSigningOff &&= (await store.read((db) => getFact(db, 'signingOff'))) !== undefined;
}

async function requireInstallation({ data, settings: { databaseUrl } }: Config): Promise<void> {
  if (databaseUrl) return (await import('../adapters/database/postgres/database.ts')).requireTables(databaseUrl);
  try {
    accessSync(embeddedPath(data));
  } catch (error) {
    // A directory that may not be read gets its own message later.
    if (codeOf(error) === 'ENOENT') throw new NoInstallation(data, 'Check --data, or CHANCERY_DATA.', { cause: error });
  }
}

const hasMoved = (place: string) =>
  new UsageError(`This installation has moved to ${place}. Set databaseUrl to that database.`);

async function refuseMoved(store: Store): Promise<void> {
  const [movedTo, movingTo] = await store.read((db) => Promise.all([getFact(db, 'movedTo'), getFact(db, 'movingTo')]));
  if (movedTo) throw hasMoved(movedTo);
  if (movingTo)
    throw new UsageError(
      `This installation is being moved to ${movingTo}. Let "chancery migrate" finish, or run it again.`,
    );
}
