import { hash } from 'node:crypto';
import type { Context } from '../../engine/context.ts';
import { startPeriodicTasks } from '../../engine/periodic.ts';
import { recordReports } from '../delivery/callbacks.ts';
import { findDelivery } from '../delivery/queries.ts';
import { type Mailbox, openMailbox } from './mailbox.ts';
import { readMailbox } from './reader.ts';

/** Enough for a report's words, its status and the headers of the mail that it returns. */
const START_OF_REPORT = 2 ** 20;
const REPORT = /^content-type:\s*multipart\/report\b/i;

/** Gives the function that stops it. */
export function startReadingBounces(context: Context): () => Promise<unknown> {
  const settings = context.settings.bounces;
  if (!settings) return async () => {};
  const mailbox = openMailbox(settings.url, settings, 'bounces');
  const bounces = (_: Context, signal: AbortSignal) =>
    readBounces(context, mailbox, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
  return startPeriodicTasks(context, { shared: { bounces }, interval: settings.interval });
}

function readBounces(context: Context, mailbox: Mailbox, signal: AbortSignal): Promise<void> {
  return readMailbox(context, mailbox, {
    purpose: 'bounces',
    scope: 'new',
    signal,
    bytesWanted: ({ contentType }) => (REPORT.test(contentType) ? START_OF_REPORT : 0),
    async take(mails) {
      for (const { bytes } of mails) if (bytes) await recordBounce(context, bytes);
      return [];
    },
  });
}

/** Only our own Message-ID counts. A mail server's name for a mail could be guessed. */
async function recordBounce(context: Context, bytes: Buffer): Promise<void> {
  const { findBouncedIds } = await import('./delivery-status.ts');
  for (const messageId of await findBouncedIds(bytes)) {
    const id = /^([\w.-]+)@/.exec(messageId)?.[1];
    const delivery = id === undefined ? id : await context.store.read((db) => findDelivery(db, id));
    if (delivery?.channel !== 'email' || delivery.attempts === 0) continue;
    const report = { id: hash('sha256', bytes), messageIds: [delivery.id], status: 'bounced' as const };
    await recordReports(context, { tenant: delivery.tenant, actor: context.worker.author().actor }, [report]);
    return;
  }
}
