import { forgetIdle, lastSample, MEASURING, putMeasures, samplesAfter } from '../../adapters/database/measures.ts';
import { insert, update } from '../../adapters/database/statements.ts';
import type { Sample } from '../../core/api/health.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { observation } from '../../engine/meter.ts';
import { describeBatch } from '../batches/progress.ts';
import { measureLoad, watchedTenants } from './load.ts';
import { countOutcomes, untimedBatches } from './queries.ts';

export const MINUTES_KEPT = 24 * 60;
const BATCHES_A_PASS = 100;

export async function listSamples({ store, clock }: Context, tenant: string, minutes: number): Promise<Sample[]> {
  const rows = await store.read((db) => samplesAfter(db, tenant, clock.now() - 60_000 * minutes));
  return rows.map(({ body }) => JSON.parse(body));
}

/** Adds a point to each tenant's plots. */
export async function takeSamples(context: Context): Promise<void> {
  await context.meter.flush();
  const tenants = await watchedTenants(context);
  await Promise.all(tenants.map((tenant) => takeSample(context, tenant)));
  await context.store.write(({ db }) => forgetIdle(db), MEASURING);
}

async function takeSample(context: Context, tenant: string): Promise<void> {
  const { store, clock, settings } = context;
  const time = Math.round(clock.now());
  const { states, reserved, used } = await measureLoad(context, tenant);
  await store.write(
    async ({ db }) => {
      const last = await lastSample(db, tenant);
      // With SQLite, every worker does every task.
      if (last && time - last.time < settings.checkInterval / 2) return;
      // From the jobs themselves: a process that is killed takes its unwritten counters with it.
      const { delivered, rejected } = await countOutcomes(db, tenant, last?.time ?? 0, time);
      const deliveredInAll = (last?.deliveredInAll ?? 0) + delivered;
      const rejectedInAll = (last?.rejectedInAll ?? 0) + rejected;
      const sample: Sample = {
        time: isoTime(time),
        delivered,
        rejected,
        ageByState: Object.fromEntries(states.map(({ state, age }) => [state, age])),
        bytesReserved: reserved.memory + reserved.disk,
        bytesUsed: used.memory + used.disk,
      };
      await insert(db, 'samples', [{ tenant, time, deliveredInAll, rejectedInAll, body: JSON.stringify(sample) }]);
      const own = db.deleteFrom('samples').where('tenant', '=', tenant);
      await own.where('time', '<', time - 60_000 * MINUTES_KEPT).execute();
    },
    { locks: [`samples ${tenant}`], journal: 'never' },
  );
}

/** Counts each uploaded batch once it has ended. No one job knows that it is its batch's last. */
export async function timeBatches(context: Context): Promise<void> {
  const { store } = context;
  for (const batch of await store.read((db) => untimedBatches(db, BATCHES_A_PASS))) {
    const { finishedAt } = await describeBatch(context, batch);
    if (finishedAt === null) continue;
    await store.write(async ({ db }) => {
      if ((await update(db, 'batches', { timed: 1 }, { id: batch.id, timed: 0 })) === 0) return;
      await putMeasures(db, 'add', observation(batch.tenant, 'batch_time', Date.parse(finishedAt) - batch.createdAt));
    }, MEASURING);
  }
}
