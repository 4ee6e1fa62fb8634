import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import type { Delivery } from '../api/resources.ts';
import { addressees, deliveryTo, filesFor } from '../delivery/recipients.ts';
import { authorOf, type Caller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { deletedError } from '../jobs/details.ts';
import { orThrow, requestKey } from '../jobs/service/idempotency.ts';
import type { Terms } from '../jobs/service/submit.ts';
import { Refusal } from '../lifecycle/refusal.ts';
import type { Recipient } from '../packet/schema.ts';
import { addCallback, addDeliveries, deliveriesOf, findDelivery } from '../store/deliveries.ts';
import { recordDeed } from '../store/events.ts';
import { getJob } from '../store/jobs.ts';
import { isDeleted } from '../store/retention.ts';
import type { Job } from '../store/schema.ts';
import { scopeOf } from '../store/scope.ts';
import { update } from '../store/statements.ts';
import { storedOutputs } from './documents.ts';
import { describeDelivery } from './history.ts';

/** Sends a job's signed documents to more recipients. Nothing is signed, and the job's outcome stays. */
export async function deliverAgain(
  context: Context,
  caller: Caller,
  job: Job,
  recipients: Recipient[],
  terms: Terms,
): Promise<Delivery[]> {
  const { files } = await storedOutputs(context, job);
  for (const recipient of recipients) filesFor(recipient, files);
  const rows = addressees(context, recipients, terms.ownUrl).map((addressee) =>
    deliveryTo(context, job, addressee, false),
  );
  const key = requestKey(context, caller.tenant, terms.idempotencyKey, ['deliveries', job.id, recipients]);
  const ids = await context.store.write(async (tx) => {
    const earlier = await key.recall(tx.db);
    if (earlier) return earlier;
    if (isDeleted(await getJob(tx.db, job.id), 'artifacts')) return new Refusal(deletedError(job).message, 'gone');
    await addDeliveries(tx, rows);
    for (const { id } of rows)
      recordDeed(tx, job, { action: 'delivery_requested', subject: id }, authorOf(context, caller));
    const made = rows.map(({ id }) => id).join();
    await key.remember(tx, made);
    return made;
  });
  const wanted = orThrow(ids).split(',');
  const all = await context.store.read((db) => deliveriesOf(db, [job.id]));
  return all.filter(({ id }) => wanted.includes(id)).map((row) => describeDelivery(context, job, row));
}

interface Callback {
  id: string;
  messageId: string;
  status: 'delivered' | 'bounced';
}

/** Records what a provider says became of a message, once. A bounce outranks a report of delivery, in whichever order they come. */
export async function recordCallback(context: Context, caller: Caller, callback: Callback) {
  const { status } = callback;
  const deliveryId = callback.messageId.replace(/^<|@.*$/gs, '');
  const idDigest = context.keyring.derived('callback', caller.tenant, callback.id).toString('hex');
  const digest = hash('sha256', canonicalize(callback) ?? '');
  const recorded = await context.store.write(async (tx) => {
    const author = authorOf(context, caller);
    const delivery = await findDelivery(tx.db, deliveryId);
    if (delivery?.tenant !== caller.tenant) return new Refusal('No message has that id.', 'not_found');
    const isNew = await addCallback(tx, {
      idDigest,
      ...scopeOf(caller.tenant),
      deliveryId,
      digest,
      status,
      receivedAt: author.now,
    });
    if (!isNew) return { duplicate: true, finalStatus: delivery.finalStatus };
    const finalStatus = delivery.finalStatus === 'bounced' ? 'bounced' : status;
    await update(tx.db, 'deliveries', { finalStatus }, { id: deliveryId });
    recordDeed(tx, await getJob(tx.db, delivery.jobId), { action: `reported_${status}`, subject: deliveryId }, author);
    return { duplicate: false, finalStatus };
  });
  return orThrow(recorded);
}
