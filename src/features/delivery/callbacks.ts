import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import pMap from 'p-map';
import { recordAction } from '../../adapters/database/events.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { addCallback, findDelivery, listByProviderId } from './queries.ts';
import { notify } from './status.ts';

/** What became of a mail after its server accepted it. */
export interface Report {
  /** Of the report itself. One that comes again counts once. */
  id: string;
  /** The names that the mail may go by: its Message-ID, its delivery's id, or the id in the server's 250. */
  messageIds: string[];
  status: 'delivered' | 'bounced';
}

export type Tally = Record<'recorded' | 'duplicates' | 'ignored', number>;

const AT_ONCE = 50;

/** Chancery's own format, whose sender is told of an unknown message. */
export async function recordCallback(
  context: Context,
  caller: Caller,
  callback: Omit<Report, 'messageIds'> & { messageId: string },
) {
  const recorded = await recordReport(context, caller, { ...callback, messageIds: [callback.messageId] });
  if (!recorded) throw new Refusal('No message has that id.', 'not_found');
  return recorded;
}

/** A provider reports on all of an account's mail, and repeats what is refused, so what is not ours is only counted. */
export async function recordReports(context: Context, caller: Caller, reports: (Report | undefined)[]): Promise<Tally> {
  const results = await pMap(reports, (report) => report && recordReport(context, caller, report), {
    concurrency: AT_ONCE,
  });
  const count = (duplicate: boolean | undefined) => results.filter((result) => result?.duplicate === duplicate).length;
  return { recorded: count(false), duplicates: count(true), ignored: count(undefined) };
}

async function findMessage(db: Db, tenant: string, messageIds: string[]) {
  for (const id of messageIds.map((given) => given.trim().replace(/^<|>$/g, ''))) {
    if (/\p{Cc}/u.test(id)) continue;
    const rows = [await findDelivery(db, id.replace(/@.*$/s, '')), ...(await listByProviderId(db, id))];
    const found = rows.find((row) => row?.tenant === tenant);
    if (found) return found;
  }
  return undefined;
}

/**
 * Records a report once, or gives undefined if no message matches. A bounce outranks a report of delivery, in whichever
 * order they come.
 */
async function recordReport(context: Context, caller: Caller, report: Report) {
  const { status } = report;
  const found = await context.store.read((db) => findMessage(db, caller.tenant, report.messageIds));
  if (!found) return undefined;
  const { id: deliveryId, tenant } = found;
  const idDigest = context.keyring.derived('callback', tenant, report.id).toString('hex');
  const digest = hash('sha256', canonicalize(report) ?? '');
  const locks = [await context.store.read((db) => getJob(db, found.jobId)), idDigest];
  return context.store.write(
    async (tx) => {
      const author = authorOf(context, caller);
      const delivery = await findDelivery(tx.db, deliveryId);
      if (!delivery) return undefined;
      const isNew = await addCallback(tx, {
        idDigest,
        ...scopeOf(tenant),
        deliveryId,
        digest,
        status,
        receivedAt: author.now,
      });
      if (!isNew) return { duplicate: true, finalStatus: delivery.finalStatus };
      const finalStatus: Report['status'] = delivery.finalStatus === 'bounced' ? 'bounced' : status;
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
    },
    { locks },
  );
}
