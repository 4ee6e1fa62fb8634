import { hash } from 'node:crypto';
import type { SnapshotRow } from '../../adapters/database/audit-schema.ts';
import { listSnapshots, newSnapshot, putSnapshot } from '../../adapters/database/snapshots.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Alert, AlertSnapshot, Health } from '../../core/api/health.ts';
import { ALERTS } from '../../core/api/health.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { DAY } from '../../core/settings/amounts.ts';
import type { Context } from '../../engine/context.ts';
import { LISTED } from './health.ts';
import { holdSnapshot, newestSnapshot, SNAPSHOTTING, saveSnapshots } from './snapshots.ts';

const KEPT = 366 * DAY;
const MOST_RESOLVED = 125;

export function describeSnapshot({ id, body, repeats, lastAt, sentAt }: SnapshotRow): AlertSnapshot {
  const { news: _, ...found } = JSON.parse(body);
  return { id, ...found, repeats, lastAt: isoTime(lastAt), sentAt: isoOrNull(sentAt) };
}

const identityOf = ({ name, cause, jobId, summary }: Alert) => `${name} ${cause ?? jobId ?? summary}`;

/** A job that goes round its retries is no news. One that has gained a signature is, since its procedure changes. */
const newsOf = (alert: Alert) =>
  hash('sha256', `${identityOf(alert)} ${!alert.cause && alert.signaturePresent}`).slice(0, 12);

/** A snapshot lists only some alerts, but has the news of all, so that a later one pages too. */
function newsIn({ body }: SnapshotRow): string[] {
  const { news, alerts } = JSON.parse(body);
  return news ?? alerts.map(newsOf);
}

const firstOfEach = (alerts: Alert[]) =>
  ALERTS.flatMap((name) => alerts.filter((alert) => alert.name === name).slice(0, LISTED));

/** Keeps a snapshot of an evaluation that fires, and of the first that no longer does. */
export async function recordEvaluation(context: Context, tenant: string, health: Health): Promise<void> {
  const { store, settings } = context;
  const now = Date.parse(health.time);
  /** Nothing if the evaluation tells the same as `row`. */
  function snapshotAfter(row: SnapshotRow | undefined): SnapshotRow | undefined {
    const news = health.alerts.map(newsOf).sort();
    if (row && String(newsIn(row).sort()) === String(news)) return undefined;
    const changes = changesSince(row, health, Boolean(settings.alertUrl) && row?.sentAt === null);
    return newSnapshot(tenant, 'alerts', { ...health, alerts: firstOfEach(health.alerts), ...changes, news }, now);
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
    await store.write(record, SNAPSHOTTING);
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
function changesSince(row: SnapshotRow | undefined, { alerts }: Health, isUntold: boolean) {
  const last = row && describeSnapshot(row);
  const untold = isUntold && last ? last : { raised: [], resolved: [] };
  const before = last?.alerts ?? [];
  const known = new Set(row && newsIn(row));
  for (const alert of untold.raised) known.delete(newsOf(alert));
  const firing = new Set(alerts.map(identityOf));
  const resolved = [...before, ...untold.resolved].filter((alert) => !firing.has(identityOf(alert)));
  return {
    raised: firstOfEach(alerts.filter((alert) => !known.has(newsOf(alert)))),
    resolved: resolved.slice(0, MOST_RESOLVED),
  };
}
