import { expect } from 'vitest';
import { backEndOf } from '../support/backend.ts';
import { scratch } from '../support/folders.ts';
import { contextIn, latch } from '../support/library.ts';
import { psql } from '../support/servers.js';

/** Two processes of one installation. The long lease keeps their periodic tasks out of the way. */
export async function twoProcesses(settings = {}, at = scratch()) {
  const options = { settings: { lease: '1h', ...settings } };
  const [first, second] = [await contextIn(at, options), await contextIn(at, options)];
  for (const { store, worker } of [first, second]) await store.write((tx) => worker.announce(tx));
  const ask = (query) => psql(backEndOf(at).databaseUrl, query);
  const isBlocked = () =>
    ask(`select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`) !==
    '0';

  /**
   * Holds the `nth` write of `early`, in the first process, open just before its commit. Then `late` runs in the second,
   * until it waits for a lock or has ended. Gives what both gave, and whether the second had to wait.
   */
  async function interleave(early, late, nth = 1) {
    const [reached, released] = [latch(), latch()];
    let count = 0;
    function write(change, options) {
      const isHeld = ++count === nth;
      return first.store.write(async (tx) => {
        const result = await change(tx);
        // Statements that nobody reads have then been run too.
        if (isHeld)
          await tx.db
            .selectFrom('facts')
            .selectAll()
            .execute()
            .then(reached.open)
            .then(() => released);
        return result;
      }, options);
    }
    const outcome = (run, context) => run(context).catch((error) => error);
    const earlier = outcome(early, { ...first, store: { ...first.store, write } });
    await Promise.race([reached, earlier.then((end) => Promise.reject(new Error(`It made no such write: ${end}`)))]);
    let hasEnded = false;
    const later = outcome(late, second).finally(() => {
      hasEnded = true;
    });
    await expect.poll(() => hasEnded || isBlocked()).toBe(true);
    const waited = !hasEnded;
    released.open();
    return { early: await earlier, late: await later, waited };
  }
  return { at, first, second, ask, interleave };
}
