import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import type { Delivery } from '../../core/api/resources.ts';
import type { Recipient } from '../../core/api/submission.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { invalid } from '../../core/errors.ts';
import type { WebhookSettings } from '../../core/settings/service.ts';
import type { Context } from '../../engine/context.ts';
import { decryptSpec } from '../../engine/details.ts';
import { meetsTlsRule } from './channel.ts';
import { addDeliveries, newDelivery } from './queries.ts';

export type ResolvedRecipient = Recipient & {
  /** What its links start with, unless the sender knows better. */
  baseUrl: string | undefined;
};

/** Refuses a recipient that this installation could never reach. */
export function resolveRecipients(
  { settings }: Context,
  recipients: Recipient[],
  ownUrl: string | undefined,
): ResolvedRecipient[] {
  const baseUrl = settings.publicUrl ?? ownUrl;
  return recipients.map((recipient) => {
    if (recipient.channel === 'webhook') checkWebhookUrl(settings.webhooks, recipient.address);
    else if (!settings.smtp) throw invalid('A recipient wants email, and no mail server is set. Set smtp.');
    if (!baseUrl && !(recipient.channel === 'email' && recipient.attach)) {
      throw invalid('A recipient gets links, which need the address of the service. Set publicUrl, or use "attach".');
    }
    return { ...recipient, baseUrl };
  });
}

export function checkWebhookUrl(settings: WebhookSettings, address: string): void {
  if (meetsTlsRule(settings, address)) return;
  throw invalid('A webhook needs https. To waive that, set webhooks.allowInsecure.');
}

/** The files that a recipient gets, with their places. A name stands for one file, or for all parts of a split. */
export function filesFor<File extends { name: string }>(
  { outputs }: Pick<Recipient, 'outputs'>,
  files: File[],
): [number, File][] {
  const chosen = new Set(outputs?.flatMap((wanted) => filesNamed(wanted, files)) ?? files);
  return [...files.entries()].filter(([, file]) => chosen.has(file));
}

/** A file of that very name comes first, so that "report" never brings along an output named "report-1-of-2". */
function filesNamed<File extends { name: string }>(wanted: string, files: File[]): File[] {
  const whole = files.filter(({ name }) => name === `${wanted}.pdf`);
  const found = whole.length > 0 ? whole : files.filter(({ name }) => name.replace(/-\d+-of-\d+\.pdf$/, '') === wanted);
  if (found.length > 0) return found;
  throw invalid(`A recipient is to get "${wanted}", and there is no such output. Correct its outputs.`);
}

export function deliveryTo(
  { keyring, clock, settings }: Context,
  job: Job,
  resolved: ResolvedRecipient,
  isRequired: boolean,
): DeliveryRow {
  const { channel, address } = resolved;
  const now = clock.now();
  return newDelivery(job, now, {
    channel,
    lane: channel === 'email' ? channel : keyring.digest(job.tenant, ['lane', new URL(address).host]),
    recipient: keyring.jobKey(job).encrypt(JSON.stringify(resolved)),
    endpointId: null,
    required: isRequired ? 1 : 0,
    giveUpAt: isRequired ? job.deadline : now + settings.deliveryWindow,
  });
}

/** The deliveries that a job was submitted with. */
export function planDeliveries(context: Context, job: Job) {
  const recipients = decryptSpec<{ recipients?: ResolvedRecipient[] }>(context.keyring, job)?.recipients ?? [];
  const rows = recipients.map((resolved) => deliveryTo(context, job, resolved, resolved.required !== false));
  return { isAwaited: rows.some(({ required }) => required), save: (tx: Transaction) => addDeliveries(tx, rows) };
}

export function decryptRecipient(
  { keyring }: Context,
  job: Job,
  { recipient }: DeliveryRow,
): ResolvedRecipient | undefined {
  return recipient === null ? undefined : JSON.parse(keyring.jobKey(job).decrypt(recipient));
}

export function describeDelivery(context: Context, job: Job, row: DeliveryRow): Delivery {
  const { id, channel, endpointId, state, attempts, unknownSends, error, finalStatus } = row;
  const resolved = decryptRecipient(context, job, row);
  const times = {
    createdAt: isoTime(row.createdAt),
    nextAttemptAt: isoOrNull(state === 'pending' ? row.readyAt : null),
    finishedAt: isoOrNull(row.finishedAt),
  };
  const to = { address: resolved?.address ?? null, outputs: resolved?.outputs ?? null, endpointId };
  return {
    id,
    channel,
    ...to,
    required: row.required === 1,
    state,
    attempts,
    unknownSends,
    error,
    finalStatus,
    ...times,
  };
}
