import canonicalize from 'canonicalize';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import { asciiAddress, type Recipient } from '../../core/api/submission.ts';
import { invalid } from '../../core/errors.ts';
import type { WebhookSettings } from '../../core/settings/service.ts';
import type { Context } from '../../engine/context.ts';
import { meetsTlsRule } from './channel.ts';
import { downloadNameOf, personalise } from './personalise.ts';
import { newDelivery } from './queries.ts';

export type ResolvedRecipient = Recipient & {
  /** What its links start with, unless the sender knows better. */
  baseUrl: string | undefined;
};

interface Addressed {
  recipients?: Recipient[] | undefined;
  remindAfter?: number | undefined;
  fields?: Record<string, unknown> | undefined;
}

/** Refuses a recipient that this installation could never reach. Those who would get the same message are one. */
export function resolveRecipients(
  { settings }: Context,
  { recipients = [], remindAfter, fields = {} }: Addressed,
  ownUrl: string | undefined,
): ResolvedRecipient[] {
  const baseUrl = settings.publicUrl ?? ownUrl;
  const byMessage = new Map<string | undefined, ResolvedRecipient>();
  for (const recipient of recipients.map((given) => personalise(given, fields))) {
    if (recipient.channel === 'webhook') checkWebhookUrl(settings.webhooks, recipient.address);
    else if (!settings.smtp) throw invalid('A recipient wants email, and no mail server is set. Set smtp.');
    if (!baseUrl && !getsAttachments(recipient))
      throw invalid('A recipient gets links, which need the address of the service. Set publicUrl, or use "attach".');
    const message = canonicalize({
      ...recipient,
      address: normalAddress(recipient),
      outputs: recipient.outputs && [...new Set(recipient.outputs)].sort(),
      attach: getsAttachments(recipient),
      required: undefined,
      remindAfter: undefined,
    });
    const same = byMessage.get(message);
    if (!same) byMessage.set(message, { ...(recipient.channel === 'email' && { remindAfter }), ...recipient, baseUrl });
    else if (recipient.required !== false) same.required = true;
  }
  return [...byMessage.values()];
}

export const getsAttachments = (recipient: Recipient): boolean =>
  recipient.channel === 'email' && recipient.attach === true;

export const normalAddress = ({ channel, address }: Pick<Recipient, 'channel' | 'address'>): string =>
  channel === 'email' ? asciiAddress(address).toLowerCase() : address;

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

/** The same, each with the name that the recipient sees. */
export function namedFilesFor<File extends { name: string }>(
  recipient: { outputs?: string[] | undefined; downloadName?: string | undefined },
  files: File[],
): { position: number; file: File; name: string }[] {
  const chosen = filesFor(recipient, files);
  return chosen.map(([position, file]) => ({
    position,
    file,
    name: downloadNameOf(recipient.downloadName, file.name, chosen.length),
  }));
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
    required: isRequired ? 1 : 0,
    remindAfter: (channel === 'email' && !resolved.attach && resolved.remindAfter) || null,
    giveUpAt: isRequired && job.finishedAt === null ? job.deadline : now + settings.deliveryWindow,
  });
}

export function decryptRecipient(
  { keyring }: Context,
  job: Job,
  { recipient }: DeliveryRow,
): ResolvedRecipient | undefined {
  return recipient === null ? undefined : JSON.parse(keyring.jobKey(job).decrypt(recipient));
}
