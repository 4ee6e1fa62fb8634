import { listTenants } from '../../adapters/database/log.ts';
import { listMeasures, type MeasureRow } from '../../adapters/database/measures.ts';
import { DRILL_TENANT } from '../../adapters/database/scope.ts';
import type { Context } from '../../engine/context.ts';
import { heldPlaintext, openByState } from './queries.ts';

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** The installation's own tenant is watched from before its first event. A drill's is not: it breaks promises on purpose. */
export async function watchedTenants({ store, settings }: Context): Promise<string[]> {
  const users = (await store.read(listTenants)).filter((tenant) => tenant !== DRILL_TENANT);
  return [...new Set([settings.tenant, ...users])];
}

/** What a tenant has under way, in all processes. Ages are in seconds, and zero where there is nothing to be old. */
export async function measureLoad({ store, clock }: Context, tenant: string) {
  const [states, attempts, measures] = await store.read((db) =>
    Promise.all([openByState(db, tenant), heldPlaintext(db, tenant), listMeasures(db, tenant)]),
  );
  const now = clock.now();
  const ageOf = (time = now) => Math.max(Math.round(now - time), 0) / 1000;
  const running = attempts.filter(({ endedAt }) => endedAt === null);
  const onDisk = attempts.filter(({ directory, draft }) => directory ?? draft);
  // A measurement outlives its attempts, and counts only while its worker or host has some.
  const usedBy = (holders: string[], kind: MeasureRow['name']) =>
    sum(measures.filter(({ name, label }) => name === kind && holders.includes(label)).map(({ value }) => value));
  const [workers, hosts] = [running.map(({ workerId }) => workerId), onDisk.map(({ hostId }) => hostId)];
  return {
    measures,
    states: states.map(({ state, count, acceptedAt }) => ({ state, count, age: ageOf(acceptedAt) })),
    admittedAge: ageOf(running[0]?.startedAt),
    directoryAge: ageOf(onDisk[0]?.startedAt),
    reserved: {
      memory: sum(running.map(({ memoryBytes }) => memoryBytes)),
      disk: sum(attempts.map(({ diskBytes }) => diskBytes)),
    },
    used: { memory: usedBy(workers, 'used_memory'), disk: usedBy(hosts, 'used_disk') },
  };
}
