import { cpSync, existsSync, rmSync } from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { openContext } from '../../src/app/open.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { manualClock } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { faultyBlobs, faultyStore, Injector, running } from './injection.ts';
import { recipientsOnLoopback } from './recipients.ts';
import { inputsIn, sceneIn } from './scene.ts';
import { watchedSigners } from './signers.ts';

export const [LEASE, DEADLINE] = [5000, 12_000];
const TICK = 1000;

/** Gives the function that lends a fresh installation, whose clock and parts are the test's. */
export async function theatre() {
  // Waiting for a disk would take most of the time, and proves nothing here.
  const at = scratch(existsSync('/dev/shm') ? '/dev/shm' : undefined);
  for (const name of ['a', 'b']) at.write(`in/${name}.pdf`, contract(`MARKER-${name}`, 'PASS-WORD'));
  const inputs = inputsIn(at);
  const { messages, recipients, settings: channels } = await recipientsOnLoopback();
  const times = { lease: `${LEASE}ms`, deadline: `${DEADLINE}ms`, uploadTimeLimit: '2s', retryDelay: '1s' };
  const settings = { ...channels, ...times, diskFreePercent: 0, workerWorkspace: 'disk' };
  await (await openContext({ data: at('blank'), settings })).close();
  running.isWorkspace = (path, flags) =>
    flags === 'wx' || [at('data/work'), at('out')].some((folder) => String(path).startsWith(folder));

  return async (use) => {
    for (const folder of ['data', 'out', 'evidence']) rmSync(at(folder), { recursive: true, force: true });
    cpSync(at('blank'), at('data'), { recursive: true });
    messages.length = 0;
    const clock = manualClock();
    const injector = new Injector(clock);
    running.injector = injector;
    const { context, seen } = await wired(injector, clock, { data: at('data'), settings });
    injector.calls = {};
    const database = new DatabaseSync(at('data/chancery.db'));
    const query = (sql) => database.prepare(sql).all();
    const scene = (more = {}) => sceneIn(at, { query, ...seen, inputs, messages, ...more });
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
      database.close();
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
      openStore: async (config) => faultyStore(injector, await ADAPTERS.openStore(config)),
      openBlobs: async (config) => faultyBlobs(injector, await ADAPTERS.openBlobs(config)),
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
    for (const end = clock.now() + most; !isDone() && clock.now() < end; await rest()) clock.advance(TICK);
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
