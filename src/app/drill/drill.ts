import { messageOf } from '../../core/errors.ts';
import { type Caller, recordAs } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { liftLimits, type RaisedLimit, raisedLimits } from '../../engine/limits.ts';
import { abandonedPlaintext } from './abandoned.ts';
import { admission } from './admission.ts';
import { idempotentLookup } from './lookup.ts';
import { rollbackReconciliation } from './rollback.ts';
import { onStage, type Stage } from './stage.ts';

/** Each gives a sentence on what it saw, or throws one on what went wrong. */
const CHECKS = {
  abandoned_plaintext: abandonedPlaintext,
  idempotent_lookup: idempotentLookup,
  admission,
  rollback_reconciliation: rollbackReconciliation,
} satisfies Record<string, (stage: Stage) => Promise<string>>;

export interface Drill {
  /** Whether every check passed. */
  ready: boolean;
  checks: { name: keyof typeof CHECKS; passed: boolean; detail: string }[];
  /** The limits that were above their defaults while it ran. */
  raised: RaisedLimit[];
}

export async function drill(context: Context, caller: Caller, signal: AbortSignal): Promise<Drill> {
  const checks: Drill['checks'] = [];
  await context.worker.withHeartbeat(async () => {
    for (const name of Object.keys(CHECKS) as (keyof typeof CHECKS)[]) {
      const outcome = await onStage(context, caller, signal, CHECKS[name]).then(
        (detail) => ({ passed: true, detail }),
        (error) => ({ passed: false, detail: messageOf(error) }),
      );
      signal.throwIfAborted();
      checks.push({ name, ...outcome });
    }
  });
  const failed = checks.filter(({ passed }) => !passed).map(({ name }) => name);
  const ready = failed.length === 0;
  await context.store.write(async (tx) => {
    if (ready) await liftLimits(tx.db);
    const reasonCode = ready ? 'passed' : `failed:${failed.join()}`;
    recordAs(context, tx, caller, { action: 'drill_run', reasonCode });
  });
  return { ready, checks, raised: raisedLimits(context.settings) };
}
