import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { deliveryIdOf, listRevokedLinks } from './link-queries.ts';
import { addDeliveries, listDeliveries } from './queries.ts';
import { deliveryTo, type ResolvedRecipient } from './recipients.ts';
import { findCurrent } from './status.ts';

// A follow-up is a reminder or a renewal: a further mail with new links, which leaves the recipient's status as it is.

/** Every message to the recipient that `current` stands for, oldest first. */
export async function listMessages(db: Db, current: DeliveryRow): Promise<DeliveryRow[]> {
  const own = [];
  for (const row of await listDeliveries(db, [current.jobId]))
    if (row.recipient !== null && (await findCurrent(db, row)).id === current.id) own.push(row);
  return own;
}

/** Whether a link was revoked in the message `since`, or in a later one. No follow-up may bring it back. */
export async function wasLinkRevoked(db: Db, current: DeliveryRow, since = current): Promise<boolean> {
  const revoked = (await listRevokedLinks(db, current.jobId)).map(deliveryIdOf);
  if (revoked.length === 0) return false;
  const messages = await listMessages(db, current);
  return messages.some(({ id, createdAt }) => createdAt >= since.createdAt && revoked.includes(id));
}

export async function queueFollowUp(
  context: Context,
  tx: Transaction,
  { job, current, recipient }: { job: Job; current: DeliveryRow; recipient: ResolvedRecipient },
  purpose: 'reminder' | 'renewal',
  author: Author,
): Promise<DeliveryRow> {
  const next = { ...deliveryTo(context, job, recipient, false), purpose, followsId: current.id, remindAfter: null };
  await addDeliveries(tx, [next]);
  recordAction(tx, job, { action: 'delivery_requested', subject: next.id, reasonCode: purpose }, author);
  return next;
}
