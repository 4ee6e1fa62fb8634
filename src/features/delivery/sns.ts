import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import * as z from 'zod';
import { withTimeout } from '../../core/abort.ts';
import { JobError, orUndefined } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { recordReports, type Tally } from './callbacks.ts';
import { readSesEvent } from './provider-reports.ts';
import { isSendingMail } from './queries.ts';

export const snsMessage = z.object({
  Type: z.enum(['Notification', 'SubscriptionConfirmation', 'UnsubscribeConfirmation']),
  MessageId: z.string(),
  TopicArn: z.string().max(400),
  Subject: z.string().nullish(),
  Message: z.string(),
  Timestamp: z.string(),
  SubscribeURL: z.string().optional(),
  Token: z.string().optional(),
  SignatureVersion: z.enum(['1', '2']),
  Signature: z.string(),
  SigningCertURL: z.string(),
});
type SnsMessage = z.output<typeof snsMessage>;

const SIGNED = ['Message', 'MessageId', 'Subject', 'SubscribeURL', 'Timestamp', 'Token', 'TopicArn', 'Type'] as const;
const TIME_LIMIT = 10_000;
const KEYS_KEPT = 20;
/** For so long, a report may have overtaken our record of the 250. */
const FRESH = 15_000;

const keys = new Map<string, KeyObject>();

/** Takes one message from SNS: the request to confirm a subscription, or an event of SES. */
export async function receiveSns(context: Context, caller: Caller, message: SnsMessage): Promise<Tally> {
  if (!context.settings.smtp?.snsTopics?.includes(message.TopicArn))
    throw new Refusal('That topic is not in smtp.snsTopics.', 'forbidden');
  await checkSignature(message);
  if (message.Type === 'SubscriptionConfirmation') await fetchText(urlOnSns(message, 'SubscribeURL'));
  if (message.Type !== 'Notification') return recordReports(context, caller, []);
  const report = readSesEvent(
    message.MessageId,
    orUndefined(() => JSON.parse(message.Message)),
  );
  const tally = await recordReports(context, caller, [report]);
  const isEarly = report && tally.ignored > 0 && context.clock.now() - Date.parse(message.Timestamp) < FRESH;
  if (isEarly && (await context.store.read(isSendingMail)))
    throw new JobError('unavailable', 'That message may still be being sent. Report it again shortly.');
  return tally;
}

async function checkSignature(message: SnsMessage): Promise<void> {
  const url = urlOnSns(message, 'SigningCertURL');
  const key = keys.get(url.href) ?? (await fetchKey(url));
  const signed = SIGNED.map((name) => (typeof message[name] === 'string' ? `${name}\n${message[name]}\n` : ''));
  const digest = message.SignatureVersion === '1' ? 'sha1' : 'sha256';
  if (!key || !verify(digest, Buffer.from(signed.join('')), key, Buffer.from(message.Signature, 'base64')))
    throw new Refusal("The message's signature is not SNS's.", 'forbidden');
}

async function fetchKey(url: URL): Promise<KeyObject | undefined> {
  if (url.search !== '' || !/^\/[\w-]+\.pem$/.test(url.pathname)) return undefined;
  const certificate = await fetchText(url);
  const key = orUndefined(() => createPublicKey(certificate));
  if (keys.size >= KEYS_KEPT) keys.clear();
  if (key) keys.set(url.href, key);
  return key;
}

/** Only the host of the topic's own region will do. A looser pattern would also match the name of someone's S3 bucket. */
function urlOnSns(message: SnsMessage, field: 'SigningCertURL' | 'SubscribeURL'): URL {
  const [, partition, , region] = message.TopicArn.split(':');
  const origin = `https://sns.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}`;
  const url = orUndefined(() => new URL(message[field] ?? ''));
  if (!url?.href.startsWith(`${origin}/`)) throw new Refusal(`${field} is not on ${origin}.`, 'forbidden');
  return url;
}

function fetchText(url: URL): Promise<string> {
  return withTimeout({ after: TIME_LIMIT }, async (signal) => {
    const response = await fetch(url, { redirect: 'error', signal });
    if (!response.ok) throw new Error(`SNS answered ${response.status}.`);
    return response.text();
  }).catch((cause) => {
    throw new JobError('unavailable', `${url.host} could not be reached, or refused the request.`, { cause });
  });
}
