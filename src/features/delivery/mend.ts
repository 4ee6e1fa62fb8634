import { sql } from 'kysely';
import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context } from '../../engine/context.ts';
import { getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { addTerms, termOf } from '../../engine/terms.ts';
import { listMessages, queueFollowUp, wasLinkRevoked } from './follow-ups.ts';
import { revokeLinks } from './link-queries.ts';
import { addDeliveries, listDeliveries, moveDelivery } from './queries.ts';
import { decryptRecipient, deliveryTo, getsAttachments, normalAddress, type ResolvedRecipient } from './recipients.ts';
import { findCurrent, statusOf } from './status.ts';

/** Does something for one recipient. Gives the delivery that it led to, or why it cannot be done. */
export type Mend = (
  context: Context,
  tx: Transaction,
  row: DeliveryRow,
  author: Author,
) => Promise<DeliveryRow | Refusal>;

/** A request that is repeated within this time sends no second message. */
const REPEAT_WINDOW = 3_600_000;
const REMINDERS_A_PASS = 200;

/** Why a job's documents can be sent to nobody, if they cannot. */
export function refuseSending(job: Job): Refusal | undefined {
  if (job.withdrawnAt !== null)
    return new Refusal(`Job ${job.id} was withdrawn, so its documents go to nobody.`, 'gone');
  if (isDeleted(job, 'artifacts')) return new Refusal(`The documents of job ${job.id} have been deleted.`, 'gone');
  return undefined;
}

async function loadRecipient(context: Context, tx: Transaction, given: DeliveryRow) {
  const [row, job] = [await findCurrent(tx.db, given), await getJob(tx.db, given.jobId)];
  const recipient = decryptRecipient(context, job, row);
  if (!recipient) return new Refusal('That message tells an endpoint of a job, and has no recipient.', 'invalid');
  if (job.supersededBy) return new Refusal(`Job ${job.supersededBy} corrects job ${job.id}. Send that one instead.`);
  return refuseSending(job) ?? { row, job, recipient };
}

/** Sends a recipient the same message as a new delivery, which takes the old one's place. */
export const resend =
  (address: string | undefined): Mend =>
  async (context, tx, given, author) => {
    const found = await loadRecipient(context, tx, given);
    if (found instanceof Refusal) return found;
    const { row, job, recipient } = found;
    const wanted: ResolvedRecipient = { ...recipient, address: address ?? recipient.address };
    const isCorrected = normalAddress(wanted) !== normalAddress(recipient);
    if (!isCorrected) {
      if (row.state === 'pending') return (await moveDelivery(tx, row, { readyAt: author.now })) ?? row;
      const isRecent = row.purpose === 'resend' && author.now - row.createdAt < REPEAT_WINDOW;
      const isLost = row.state === 'failed' || row.finalStatus === 'bounced' || (await wasLinkRevoked(tx.db, row));
      if (row.state === 'sending' || given.replacedBy || (isRecent && !isLost)) return row;
    }
    const next: DeliveryRow = {
      ...deliveryTo(context, job, wanted, row.required === 1),
      purpose: 'resend',
      followsId: row.id,
      ...(!isCorrected && { downloadedAt: row.downloadedAt, received: row.received }),
    };
    await addDeliveries(tx, [next]);
    await addTerms(tx, job, [termOf(context, job.tenant, 'word', wanted.address)]);
    if (isCorrected) await cutOff(tx, row, author);
    await update(tx.db, 'deliveries', { replacedBy: next.id, remindAfter: null }, { id: row.id });
    const reasonCode = isCorrected ? 'corrected_address' : 'resend';
    recordAction(tx, job, { action: 'delivery_requested', subject: next.id, reasonCode }, author);
    return next;
  };

/** A wrong address may be a stranger's, so nothing more goes there, and the links that did go are ended. */
async function cutOff(tx: Transaction, current: DeliveryRow, { now }: Author): Promise<void> {
  const { jobId } = current;
  for (const row of await listMessages(tx.db, current)) {
    if (row.state === 'pending') await moveDelivery(tx, row, { state: 'failed', error: 'replaced', finishedAt: now });
    if (row.state === 'sending') await update(tx.db, 'deliveries', { withdrawnAt: now }, { id: row.id });
    const links = tx.db.selectFrom('links').select('id').where('jobId', '=', jobId).where('id', 'like', `${row.id}.%`);
    for (const { id } of await links.execute()) await revokeLinks(tx, jobId, id, now);
  }
}

/** Writes again to a recipient who was sent links, and has not downloaded. */
export const remind: Mend = async (context, tx, given, author) => {
  const found = await loadRecipient(context, tx, given);
  if (found instanceof Refusal) return found;
  const { row, job, recipient } = found;
  if (recipient.channel !== 'email' || getsAttachments(recipient))
    return new Refusal('Only a mail with links can have a reminder.', 'invalid');
  if (statusOf(row) !== 'sent') return new Refusal(`Its status is ${statusOf(row)}, and only "sent" gets a reminder.`);
  if (await wasLinkRevoked(tx.db, row)) return new Refusal('Its links were revoked. To send new ones, resend it.');
  const recent = (await listDeliveries(tx.db, [job.id])).find(
    ({ purpose, followsId, createdAt }) =>
      purpose === 'reminder' && followsId === row.id && author.now - createdAt < REPEAT_WINDOW,
  );
  return recent ?? queueFollowUp(context, tx, { job, current: row, recipient }, 'reminder', author);
};

/** Accepts that a recipient was not reached, which ends the alert about it. */
export const dismiss: Mend = async (_, tx, given, author) => {
  const row = await findCurrent(tx.db, given);
  if (!['bounced', 'failed'].includes(statusOf(row)))
    return new Refusal(`Its status is ${statusOf(row)}, and only "bounced" or "failed" can be dismissed.`);
  if (row.dismissedAt !== null) return row;
  await update(tx.db, 'deliveries', { dismissedAt: author.now }, { id: row.id });
  recordAction(tx, await getJob(tx.db, row.jobId), { action: 'dismissed', subject: row.id }, author);
  return { ...row, dismissedAt: author.now };
};

/** Queues the reminders that `remindAfter` asks for, one for each recipient. */
export async function queueReminders(context: Context): Promise<void> {
  const { store, clock, worker } = context;
  const due = (db: Transaction['db']) =>
    db
      .selectFrom('deliveries')
      .selectAll()
      .where(sql<boolean>`"remindAfter" is not null and ("finishedAt" + "remindAfter") <= ${clock.now()}`)
      .limit(REMINDERS_A_PASS)
      .execute();
  while ((await store.read(due)).length > 0) {
    await store.write(async (tx) => {
      for (const row of await due(tx.db)) {
        await update(tx.db, 'deliveries', { remindAfter: null }, { id: row.id });
        await remind(context, tx, row, worker.author());
      }
    });
  }
}
