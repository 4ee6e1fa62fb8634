import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Delivery } from '../../core/api/resources.ts';
import type { Recipient } from '../../core/api/submission.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { deletedError } from '../../engine/details.ts';
import type { RequestOptions } from '../../engine/idempotency.ts';
import { orThrow, requestKey } from '../../engine/idempotency.ts';
import { getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { storedOutputs } from './documents.ts';
import { addCallback, addDeliveries, findDelivery, listDeliveries } from './queries.ts';
import { deliveryTo, describeDelivery, filesFor, resolveRecipients } from './recipients.ts';

/** Sends a job's signed documents to more recipients. Nothing is signed, and the job's outcome stays. */
export async function deliverAgain(
  context: Context,
  caller: Caller,
  job: Job,
  recipients: Recipient[],
  terms: RequestOptions,
): Promise<Delivery[]> {
  const { files } = await storedOutputs(context, job);
  for (const recipient of recipients) filesFor(recipient, files);
  const rows = resolveRecipients(context, recipients, terms.ownUrl).map((resolved) =>
    deliveryTo(context, job, resolved, false),
  );
  const key = requestKey(context, caller.tenant, terms.idempotencyKey, ['deliveries', job.id, recipients]);
  const ids = await context.store.write(async (tx) => {
    const earlier = await key.recall(tx.db);
    if (earlier) return earlier;
    if (isDeleted(await getJob(tx.db, job.id), 'artifacts')) return new Refusal(deletedError(job).message, 'gone');
    await addDeliveries(tx, rows);
    for (const { id } of rows)
      recordAction(tx, job, { action: 'delivery_requested', subject: id }, authorOf(context, caller));
    const made = rows.map(({ id }) => id).join();
    await key.remember(tx, made);
    return made;
  });
  const wanted = orThrow(ids).split(',');
  const all = await context.store.read((db) => listDeliveries(db, [job.id]));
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
    recordAction(
      tx,
      await getJob(tx.db, delivery.jobId),
      { action: `reported_${status}`, subject: deliveryId },
      author,
    );
    return { duplicate: false, finalStatus };
  });
  return orThrow(recorded);
}
