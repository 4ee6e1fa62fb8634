import type { SnapshotRow } from '../../adapters/database/audit-schema.ts';
import { countAlerts } from '../../core/api/alert-count.ts';
import type { AlertSnapshot } from '../../core/api/health.ts';
import type { Report } from '../../core/api/retention.ts';
import { isoTime } from '../../core/clock.ts';
import type { Context } from '../../engine/context.ts';
import { tenantSecret } from '../delivery/endpoints.ts';
import { withKeys } from './health.ts';
import { holdSnapshot, newestSnapshot } from './snapshots.ts';

const OBJECTS_SENT = 100;

/** `text` is the field that chat systems show. */
const MESSAGES = {
  alerts: (found: AlertSnapshot) => ({
    type: found.firing > 0 ? 'alerts.firing' : 'alerts.resolved',
    text: headlineOf(found),
    found,
  }),
  retention: (report: Report) => ({
    type: 'retention.reported',
    text: `Weekly retention report. Objects past their deadline: ${report.total}.`,
    found: { ...report, overdue: report.overdue.slice(0, OBJECTS_SENT) },
  }),
};

/** It tells what has changed, so that an alert that has stood for hours does not hide the one that woke its reader. */
function headlineOf({ firing, alerts, raised: [first], resolved }: AlertSnapshot): string {
  if (firing === 0) return 'No alert fires any more.';
  const total = countAlerts({ firing, alerts });
  const others = total > 1 ? ` ${total - 1} other ${total > 2 ? 'alerts are' : 'alert is'} firing.` : '';
  // Chat systems take angle brackets for mentions and links.
  const key = first?.key && JSON.stringify([first.key].flat().join(' / ')).replaceAll('<', '‹').replaceAll('>', '›');
  if (first) return `${first.name}: ${first.summary}${key ? ` Its key is ${key}.` : ''} See ${first.runbook}.${others}`;
  return `Nothing new: ${resolved.length} resolved, ${total} still firing.`;
}

type Kind = keyof typeof MESSAGES;

/** Sends the newest snapshot of a kind to `alertUrl`, unless it has been. Gives the code of a failure. */
export async function sendNews(
  context: Context,
  tenant: string,
  kind: Kind,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { settings, clock } = context;
  if (!settings.alertUrl) return undefined;
  const snapshot = await newestSnapshot(context, tenant, kind);
  if (snapshot?.sentAt !== null) return undefined;
  const { id } = snapshot;
  const { sendWebhook } = await import('../delivery/webhook.ts');
  // The operator chose this address. To make it need `allowPrivate` would open that network to every submitter.
  const sent = await sendWebhook(
    { ...settings.webhooks, allowPrivate: true },
    {
      id,
      url: settings.alertUrl,
      secret: tenantSecret(context, settings.tenant),
      payload: await makePayload(context, kind, snapshot),
      now: clock.now(),
      signal,
    },
  );
  if (sent.outcome !== 'accepted') return sent.error;
  holdSnapshot(context, { ...snapshot, sentAt: clock.now() });
  return undefined;
}

async function makePayload(
  context: Context,
  kind: Kind,
  { id, tenant, body, createdAt }: SnapshotRow,
): Promise<object> {
  const { news: _, ...stored } = JSON.parse(body);
  for (const list of kind === 'alerts' && context.settings.alertKeys ? ['alerts', 'raised', 'resolved'] : [])
    stored[list] = await withKeys(context, stored[list]);
  const { type, text, found } = MESSAGES[kind](stored);
  return { type, timestamp: isoTime(createdAt), text: `[${tenant}] ${text}`, data: { id, tenant, ...found } };
}
