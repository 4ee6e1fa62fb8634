import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { recordAction } from '../../adapters/database/events.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { update } from '../../adapters/database/statements.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { addCallback, findDelivery } from './queries.ts';
import { notify } from './status.ts';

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
    const job = await getJob(tx.db, delivery.jobId);
    const isNewBounce = status === 'bounced' && delivery.finalStatus !== 'bounced';
    await update(
      tx.db,
      'deliveries',
      { finalStatus, ...(isNewBounce && { bouncedAt: author.now }) },
      { id: deliveryId },
    );
    if (isNewBounce) await notify(context, tx, job, 'delivery.bounced', deliveryId);
    recordAction(tx, job, { action: `reported_${status}`, subject: deliveryId }, author);
    return { duplicate: false, finalStatus };
  });
  return orThrow(recorded);
}
