import { recordAction } from '../../adapters/database/events.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { authorOf } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { listLinks } from './link-queries.ts';
import { addDeliveries, listDeliveries } from './queries.ts';
import { deliveryTo } from './recipients.ts';
import { findCurrent } from './status.ts';
import { deliveryIdOf, findVisit, hasPage, type Visit } from './visit.ts';

/** How many new links one recipient may ask for, and within how many milliseconds. */
const LIMITS = [
  { most: 1, within: 15 * 60_000 },
  { most: 3, within: 24 * 3_600_000 },
];

async function listMessages(db: Db, current: DeliveryRow): Promise<DeliveryRow[]> {
  const own = [];
  for (const row of await listDeliveries(db, [current.jobId]))
    if (row.recipient !== null && (await findCurrent(db, row)).id === current.id) own.push(row);
  return own;
}

export async function isRenewable({ settings, hooks, clock }: Context, db: Db, visit: Visit): Promise<boolean> {
  const { job, message, ending } = visit;
  if (ending !== 'expired' || !message || !hasPage(visit) || !settings.smtp) return false;
  // A deletion waits for a link, and a reader must not be able to put it off.
  const dueAt = await hooks.findArtifactsDue(db, { ...job, finishedAt: job.finishedAt ?? clock.now() });
  if ((dueAt ?? Infinity) <= clock.now()) return false;
  // Nor may an old link bring back what was revoked in its own message, or in a later one.
  const since = (await listMessages(db, message.current)).filter((row) => row.createdAt >= message.row.createdAt);
  const revoked = (await listLinks(db, job.id)).filter(({ revokedAt }) => revokedAt !== null).map(deliveryIdOf);
  return !since.some(({ id }) => revoked.includes(id));
}

/** Queues a new link for the address that an expired one went to. `wait` is 0 if it did, and else in milliseconds. */
export function renew(context: Context, secret: string): Promise<{ visit: Visit; wait: number } | undefined> {
  return context.store.write(async (tx) => {
    const visit = await findVisit(context, tx.db, secret);
    if (!visit?.message || !(await isRenewable(context, tx.db, visit))) return undefined;
    const { job, link } = visit;
    const { current, recipient } = visit.message;
    const author = authorOf(context, { tenant: job.tenant, actor: `link:${link.id}` });
    const earlier = (await listMessages(tx.db, current)).filter(({ purpose }) => purpose === 'renewal');
    const allowedAt = LIMITS.map(({ most, within }) => (earlier.at(-most)?.createdAt ?? -Infinity) + within);
    const wait = Math.max(...allowedAt) - author.now;
    if (wait > 0) return { visit, wait };
    const next: DeliveryRow = {
      ...deliveryTo(context, job, recipient, false),
      purpose: 'renewal',
      followsId: current.id,
      remindAfter: null,
    };
    await addDeliveries(tx, [next]);
    recordAction(tx, job, { action: 'delivery_requested', subject: next.id, reasonCode: 'renewal' }, author);
    return { visit, wait: 0 };
  });
}
