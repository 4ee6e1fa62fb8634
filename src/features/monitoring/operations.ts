import { listSnapshots } from '../../adapters/database/snapshots.ts';
import type { Alert, AlertSnapshot, Health } from '../../core/api/health.ts';
import { UsageError } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { describeSnapshot } from './evaluator.ts';
import { describeFindings, evaluate, findAll, withKeys } from './health.ts';
import { watchedTenants } from './load.ts';
import { findFaults } from './readiness.ts';

export interface Alerts {
  /** The two lights, and what fires now. It records and sends nothing. */
  check(): Promise<Health>;
  /** One alert for each job that anything fires for, however many they are. */
  list(): AsyncIterable<Alert>;
  /** The other tenants for which something fires. */
  elsewhere(): Promise<string[]>;
  /** What the workers' evaluations found, newest first. Default: the last 10. */
  snapshots(limit?: number): Promise<AlertSnapshot[]>;
}

/** Leaves out the first `skipped`, and stops after `most`. */
export async function* listAlerts(
  context: Context,
  tenant: string,
  skipped = 0,
  most = 2 ** 30,
): AsyncGenerator<Alert> {
  let place = 0;
  for await (const [name, found] of findAll(
    context,
    tenant,
    context.clock.now(),
    await findFaults(context),
    skipped + most,
  )) {
    for (const { cause: _, ...finding } of found) {
      if (place >= skipped + most) return;
      if (place++ >= skipped) yield* await withKeys(context, await describeFindings(context, name, [finding]));
    }
  }
}

export function alertOperations(context: Context, tenant = context.settings.tenant): Alerts {
  return {
    async check() {
      const { health } = await evaluate(context, tenant, await findFaults(context));
      return { ...health, alerts: await withKeys(context, health.alerts) };
    },
    list: () => listAlerts(context, tenant),
    async elsewhere() {
      const found: string[] = [];
      for (const other of await watchedTenants(context))
        if (other !== tenant && (await evaluate(context, other)).health.firing > 0) found.push(other);
      return found;
    },
    async snapshots(limit = 10) {
      if (!Number.isSafeInteger(limit) || limit < 0)
        throw new UsageError('The number of snapshots must be a whole number, such as 10.');
      return (await context.store.read((db) => listSnapshots(db, tenant, 'alerts', limit))).map(describeSnapshot);
    },
  };
}
