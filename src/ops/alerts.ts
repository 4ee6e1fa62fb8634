import type { AlertSnapshot, Health } from '../api/health.ts';
import type { Context } from '../jobs/context.ts';
import { UsageError } from '../lifecycle/errors.ts';
import { snapshotsOf } from '../store/snapshots.ts';
import { describeSnapshot } from './monitoring/evaluator.ts';
import { healthOf } from './monitoring/health.ts';

export interface Alerts {
  /** The two lights, and what fires now. It records and sends nothing. */
  check(): Promise<Health>;
  /** What the workers' evaluations found, newest first. Default: the last 10. */
  snapshots(limit?: number): Promise<AlertSnapshot[]>;
}

export function alertOperations(context: Context, tenant = context.settings.tenant): Alerts {
  return {
    check: () => healthOf(context, tenant),
    async snapshots(limit = 10) {
      if (!Number.isSafeInteger(limit) || limit < 0)
        throw new UsageError('The number of snapshots must be a whole number, such as 10.');
      return (await context.store.read((db) => snapshotsOf(db, tenant, 'alerts', limit))).map(describeSnapshot);
    },
  };
}
