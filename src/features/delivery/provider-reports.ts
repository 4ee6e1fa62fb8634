import * as z from 'zod';
import type { Report } from './callbacks.ts';

// What each provider posts, as reports. Whatever is neither a delivery nor the end of trying gives none.

const text = z.string().min(1).optional().catch(undefined);
const present = (...ids: (string | undefined)[]): string[] => ids.filter((id) => id !== undefined);

const sesEvent = z.object({
  /** An identity's notifications have the first, and a configuration set's events the second. */
  notificationType: text,
  eventType: text,
  mail: z.object({
    messageId: z.string(),
    headers: z.array(z.object({ name: z.string(), value: z.string() })).catch([]),
  }),
  bounce: z
    .object({
      bounceType: text,
      bounceSubType: text,
      bouncedRecipients: z.array(z.object({ action: text })).catch([]),
    })
    .optional(),
});

export function readSesEvent(id: string, given: unknown): Report | undefined {
  const { data } = sesEvent.safeParse(given);
  if (!data) return undefined;
  const { mail, bounce, notificationType, eventType: type = notificationType } = data;
  // SES tells of a soft bounce only once it has given up. But it calls an out-of-office reply one too.
  const isAutoReply =
    bounce?.bounceType === 'Transient' &&
    bounce.bounceSubType === 'General' &&
    !bounce.bouncedRecipients.some(({ action }) => action === 'failed');
  const isLost = type === 'Reject' || (type === 'Bounce' && !isAutoReply);
  if (!isLost && type !== 'Delivery') return undefined;
  const original = mail.headers.find(({ name }) => name.toLowerCase() === 'message-id')?.value;
  return { id: `ses:${id}`, messageIds: present(original, mail.messageId), status: isLost ? 'bounced' : 'delivered' };
}

const sendGridEvent = z.object({
  event: z.enum(['delivered', 'bounce', 'dropped']),
  sg_event_id: text,
  sg_message_id: text,
  'smtp-id': text,
});

export function readSendGridEvent(given: unknown): Report | undefined {
  const { data } = sendGridEvent.safeParse(given);
  if (!data) return undefined;
  // `sg_message_id` is the id in the 250, then a dot and the names of SendGrid's machines.
  const messageIds = present(data['smtp-id'], data.sg_message_id?.split('.')[0]);
  const status = data.event === 'delivered' ? 'delivered' : 'bounced';
  return { id: `sendgrid:${data.sg_event_id ?? [status, ...messageIds]}`, messageIds, status };
}

const postmarkEvent = z.object({
  RecordType: z.enum(['Delivery', 'Bounce']),
  Type: text,
  MessageID: z.string(),
  Metadata: z.record(z.string(), text).catch({}),
});

/** The other types are delays, automatic replies and complaints. */
const POSTMARK_LOSSES = [
  'HardBounce',
  'SoftBounce',
  'BadEmailAddress',
  'Blocked',
  'DnsError',
  'DMARCPolicy',
  'ManuallyDeactivated',
  'SMTPApiError',
];

export function readPostmarkEvent(given: unknown): Report | undefined {
  const { data } = postmarkEvent.safeParse(given);
  if (!data || (data.RecordType === 'Bounce' && !POSTMARK_LOSSES.includes(data.Type ?? ''))) return undefined;
  const ours = Object.entries(data.Metadata).find(([name]) => name.toLowerCase() === 'delivery')?.[1];
  const status = data.RecordType === 'Delivery' ? 'delivered' : 'bounced';
  return { id: `postmark:${status}:${data.MessageID}`, messageIds: present(ours, data.MessageID), status };
}
