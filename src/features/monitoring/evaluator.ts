import type { SnapshotRow } from '../../adapters/database/audit-schema.ts';
import { listSnapshots, newSnapshot, putSnapshot } from '../../adapters/database/snapshots.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Alert, AlertSnapshot, Health } from '../../core/api/health.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { DAY } from '../../core/settings/amounts.ts';
import type { Context } from '../../engine/context.ts';
import { holdSnapshot, newestSnapshot, saveSnapshots } from './snapshots.ts';

const KEPT = 366 * DAY;
const MOST_RESOLVED = 125;

export function describeSnapshot({ id, body, repeats, lastAt, sentAt }: SnapshotRow): AlertSnapshot {
  return { id, ...JSON.parse(body), repeats, lastAt: isoTime(lastAt), sentAt: isoOrNull(sentAt) };
}

const identityOf = ({ name, jobId, summary }: Alert) => `${name} ${jobId ?? summary}`;

/** A job that goes round its retries is no news. One that has gained a signature is, since its procedure changes. */
const newsOf = (alert: Alert) => `${identityOf(alert)} ${alert.signaturePresent}`;
const newsIn = ({ alerts }: Health) => alerts.map(newsOf).sort().join();

/** Keeps a snapshot of an evaluation that fires, and of the first that no longer does. */
export async function recordEvaluation(context: Context, tenant: string, health: Health): Promise<void> {
  const { store, settings } = context;
  const now = Date.parse(health.time);
  /** Nothing if the evaluation tells the same as `row`. */
  function snapshotAfter(row: SnapshotRow | undefined): SnapshotRow | undefined {
    const last = row && describeSnapshot(row);
    if (last && newsIn(last) === newsIn(health)) return undefined;
    const changes = changesSince(last, health, Boolean(settings.alertUrl) && last?.sentAt === null);
    return newSnapshot(tenant, 'alerts', { ...health, ...changes }, now);
  }
  async function record({ db }: Transaction): Promise<void> {
    const [row] = await listSnapshots(db, tenant, 'alerts', 1);
    // Another worker has recorded a later evaluation.
    if (row && row.lastAt > now) return;
    const snapshot = snapshotAfter(row);
    if (snapshot) await putSnapshot(db, snapshot).then(() => forgetBefore(db, tenant, now - KEPT));
    else if (row) await update(db, 'snapshots', { repeats: row.repeats + 1, lastAt: now }, { id: row.id });
  }

  const known = await newestSnapshot(context, tenant, 'alerts');
  if (health.firing === 0 && (!known || describeSnapshot(known).firing === 0)) return;
  try {
    await saveSnapshots(context);
    await store.write(record);
  } catch (error) {
    const snapshot = snapshotAfter(known);
    if (snapshot) holdSnapshot(context, snapshot);
    throw error;
  }
}

function forgetBefore(db: Db, tenant: string, time: number) {
  const own = db.deleteFrom('snapshots').where('tenant', '=', tenant).where('kind', '=', 'alerts');
  return own.where('createdAt', '<', time).where('lastAt', '<', time).execute();
}

/** Only the newest snapshot is sent, so it takes over what an unsent one had to tell. */
function changesSince(last: AlertSnapshot | undefined, { alerts }: Health, isUntold: boolean) {
  const untold = isUntold && last ? last : { raised: [], resolved: [] };
  const before = last?.alerts ?? [];
  const known = new Set(before.map(newsOf));
  for (const alert of untold.raised) known.delete(newsOf(alert));
  const firing = new Set(alerts.map(identityOf));
  const resolved = [...before, ...untold.resolved].filter((alert) => !firing.has(identityOf(alert)));
  return { raised: alerts.filter((alert) => !known.has(newsOf(alert))), resolved: resolved.slice(0, MOST_RESOLVED) };
}
