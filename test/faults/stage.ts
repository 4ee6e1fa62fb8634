import { cpSync, existsSync, rmSync } from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';
import { tableQueue } from '../../src/adapters/database/table-queue.ts';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { openContext } from '../../src/app/open.ts';
import { localCaller } from '../../src/engine/caller.ts';
import { createBackup } from '../../src/features/backup/create.ts';
import { servers, vaultFiles } from '../support/backend.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { manualClock } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { newDatabase } from '../support/servers.js';
import { embeddedIn, postgresAt } from './databases.ts';
import { faultyBlobs, faultyStore, Injector, running } from './injection.ts';
import { recipientsOnLoopback } from './recipients.ts';
import { inputsIn, sceneIn } from './scene.ts';
import { watchedSigners } from './signers.ts';

export const [LEASE, DEADLINE] = [5000, 12_000];
const TICK = 1000;

/** Gives the function that lends a fresh installation, whose clock and parts are the test's. On PostgreSQL it has a backup. */
export async function theatre() {
  // Waiting for a disk would take most of the time, and proves nothing here.
  const at = scratch(existsSync('/dev/shm') ? '/dev/shm' : undefined);
  for (const name of ['a', 'b']) at.write(`in/${name}.pdf`, contract(`MARKER-${name}`, 'PASS-WORD'));
  const inputs = inputsIn(at);
  const { messages, recipients, settings: channels } = await recipientsOnLoopback();
  const times = { lease: `${LEASE}ms`, deadline: `${DEADLINE}ms`, uploadTimeLimit: '2s', retryDelay: '1s' };
  const databaseUrl = servers && newDatabase(servers.postgres);
  const settings = { ...channels, ...times, databaseUrl, diskFreePercent: 0, workerWorkspace: 'disk' };
  const blank = await openContext({ data: at('data'), settings });
  if (servers) await createBackup(blank, localCaller(blank), at('backup'), 86_400_000);
  await blank.close();
  cpSync(at('data'), at('blank'), { recursive: true });
  const { reset, query, release } = servers ? await postgresAt(databaseUrl) : embeddedIn(at);
  running.isWorkspace = (path, flags) =>
    flags === 'wx' || [at('data/work'), at('out')].some((folder) => String(path).startsWith(folder));

  return async (use) => {
    for (const folder of ['data', 'out', 'evidence']) rmSync(at(folder), { recursive: true, force: true });
    cpSync(at('blank'), at('data'), { recursive: true });
    await reset();
    messages.length = 0;
    const clock = manualClock();
    const injector = new Injector(clock);
    running.injector = injector;
    const { context, seen } = await wired(injector, clock, { data: at('data'), settings });
    injector.calls = {};
    const scene = (more = {}) => sceneIn(at, { query, ...seen, inputs, messages, vault: vaultFiles(at), ...more });
    const tempFiles = () => filesIn(at('out')).filter((name) => name.endsWith('.tmp'));
    try {
      return await use({
        at,
        context,
        clock,
        injector,
        recipients,
        query,
        scene,
        tempFiles,
        ...timeOf(injector, clock),
      });
    } finally {
      release();
      await context.close();
    }
  };
}

async function wired(injector, clock, options) {
  const { signer, documentSigner, seen } = watchedSigners();
  const context = await openContext(
    {
      ...options,
      signer: injector.wrap('signer', signer, 'sign'),
      documentSigner: injector.wrap('signer', documentSigner, 'sign'),
    },
    {
      clock,
      async openStore(config) {
        const store = await ADAPTERS.openStore(config);
        // pg-boss keeps the database's own time, and a patient flush the machine's.
        const queue = servers ? await store.read(async (db) => tableQueue(db)) : store.queue;
        return faultyStore(injector, { ...store, queue, flushJournal: () => store.flushJournal() });
      },
      openBlobs: async (config, name = 'vault') => faultyBlobs(injector, await ADAPTERS.openBlobs(config), name),
    },
  );
  return { context, seen };
}

/** Time passes only while the product has nothing to do but wait for it. */
function timeOf({ pending }, clock) {
  const isReading = () => process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq)/.test(name));
  async function rest() {
    for (let idle = 0; idle < 3; idle = pending.size > 0 || isReading() ? 0 : idle + 1) {
      await Promise.allSettled(pending);
      await turn();
    }
  }
  /** Lets time pass until `isDone`, but for no more than `most`. */
  async function pass(most, isDone = () => false) {
    await rest();
    for (const end = clock.now() + most; !(await isDone()) && clock.now() < end; await rest()) clock.advance(TICK);
  }
  async function ended(promise) {
    let end;
    promise.then(
      (value) => (end = { value }),
      (error) => (end = { error }),
    );
    await pass(3 * DEADLINE, () => end);
    if (!end) throw new Error('It never ends.');
    return end;
  }
  return { pass, ended };
}
