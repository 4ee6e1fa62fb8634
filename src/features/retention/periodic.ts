import { recordOperation } from '../../adapters/database/events.ts';
import { listTenants } from '../../adapters/database/log.ts';
import { DRILL_TENANT } from '../../adapters/database/scope.ts';
import { addSnapshot, listSnapshots } from '../../adapters/database/snapshots.ts';
import type { Db } from '../../adapters/database/store.ts';
import { DAY } from '../../core/settings/amounts.ts';
import type { Context } from '../../engine/context.ts';
import { startPeriodicTasks } from '../../engine/periodic.ts';
import { expireBackups } from '../backup/expiry.ts';
import { askExports, type Pass, type PendingLayer } from './ask.ts';
import { reportOn } from './report.ts';
import { sweep } from './sweep.ts';

const WEEK = 7 * DAY;
const LISTED = 10_000;

/** What a worker does about retention. A command does none of it unasked, so that a dry run deletes nothing. */
export function startRetention(context: Context): () => Promise<unknown> {
  const forEachTenant =
    (task: (context: Context, pass: Pass) => Promise<unknown>) => async (_: Context, signal: AbortSignal) => {
      const { actor } = context.worker.author();
      for (const tenant of await context.store.read(listTenants))
        await task(context, { tenant, actor, isEager: false, signal }).catch((error) =>
          context.worker.onError('retention', error),
        );
    };

  // An outside layer is asked beside the sweeps, so that one that hangs delays nothing else.
  const asking = new Map<string, Promise<unknown>>();
  function detach(pass: Pass, { layer, ask }: PendingLayer): void {
    const key = JSON.stringify([pass.tenant, layer]);
    if (asking.has(key)) return;
    const asked = ask(pass)
      .then((count) => (count > 0 ? context.store.scrub() : undefined))
      .catch((error) => context.worker.onError('retention', error))
      .finally(() => asking.delete(key));
    asking.set(key, asked);
  }
  const sweepAll = forEachTenant((_, pass) => sweep(context, pass, (pending) => detach(pass, pending)));

  const stop = startPeriodicTasks(context, {
    own: [forEachTenant(askExports), () => expireBackups(context, context.worker.author().actor)],
    shared: { retention: sweepAll, report: forEachTenant(reportWeekly) },
    interval: context.settings.checkInterval,
  });
  return () => stop().then(() => Promise.all(asking.values()));
}

/** Keeps a report a week after the last, or after the tenant's first job. */
export async function reportWeekly(context: Context, { tenant, actor }: Pass): Promise<void> {
  const { store, clock } = context;
  if (tenant === DRILL_TENANT) return;
  const lastTime = async (db: Db) => {
    const first = db.selectFrom('jobs').select('acceptedAt').where('tenant', '=', tenant).orderBy('id').limit(1);
    return (
      (await listSnapshots(db, tenant, 'retention', 1))[0]?.createdAt ?? (await first.executeTakeFirst())?.acceptedAt
    );
  };
  const last = await store.read(lastTime);
  if (last === undefined || clock.now() - last < WEEK) return;
  const report = await reportOn(context, tenant, LISTED);
  await store.write(async (tx) => {
    if ((await lastTime(tx.db)) !== last) return;
    const { id, createdAt: now } = await addSnapshot(tx.db, tenant, 'retention', report, clock.now());
    const auditAction = { action: 'retention_reported', subject: id, reasonCode: `overdue:${report.total}` } as const;
    recordOperation(tx, tenant, auditAction, { actor, now });
  });
}
