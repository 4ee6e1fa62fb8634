import { listSnapshots } from '../../adapters/database/snapshots.ts';
import type { AlertSnapshot, Health } from '../../core/api/health.ts';
import { UsageError } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { describeSnapshot } from './evaluator.ts';
import { evaluate } from './health.ts';
import { watchedTenants } from './load.ts';
import { findFaults } from './readiness.ts';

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
    check: async () => (await evaluate(context, tenant, await findFaults(context))).health,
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
