import type { AlertSnapshot, Health } from '../api/health.ts';
import type { Context } from '../jobs/context.ts';
import { UsageError } from '../lifecycle/errors.ts';
import { snapshotsOf } from '../store/snapshots.ts';
import { describeSnapshot } from './monitoring/evaluator.ts';
import { evaluate, healthOf } from './monitoring/health.ts';
import { watchedTenants } from './monitoring/load.ts';

export interface Alerts {
  /** The two lights, and what fires now. It records and sends nothing. */
  check(): Promise<Health>;
  /** The other tenants for which something fires. */
  elsewhere(): Promise<string[]>;
  /** What the workers' evaluations found, newest first. Default: the last 10. */
  snapshots(limit?: number): Promise<AlertSnapshot[]>;
}

export function alertOperations(context: Context, tenant = context.settings.tenant): Alerts {
  return {
    check: () => healthOf(context, tenant),
    async elsewhere() {
      const found: string[] = [];
      for (const other of await watchedTenants(context))
        if (other !== tenant && (await evaluate(context, other)).health.firing > 0) found.push(other);
      return found;
    },
    async snapshots(limit = 10) {
      if (!Number.isSafeInteger(limit) || limit < 0)
        throw new UsageError('The number of snapshots must be a whole number, such as 10.');
      return (await context.store.read((db) => snapshotsOf(db, tenant, 'alerts', limit))).map(describeSnapshot);
    },
  };
}
