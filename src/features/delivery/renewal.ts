import type { Db } from '../../adapters/database/store.ts';
import { authorOf } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { listMessages, queueFollowUp, wasLinkRevoked } from './follow-ups.ts';
import { findVisit, hasPage, type Visit } from './visit.ts';

/** How many new links one recipient may ask for, and within how many milliseconds. */
const LIMITS = [
  { most: 1, within: 15 * 60_000 },
  { most: 3, within: 24 * 3_600_000 },
];

export async function isRenewable({ settings, hooks, clock }: Context, db: Db, visit: Visit): Promise<boolean> {
  const { job, message, ending } = visit;
  if (ending !== 'expired' || !message || !hasPage(visit) || !settings.smtp) return false;
  // A deletion waits for a link, and a reader must not be able to put it off.
  const dueAt = await hooks.findArtifactsDue(db, { ...job, finishedAt: job.finishedAt ?? clock.now() });
  if ((dueAt ?? Infinity) <= clock.now()) return false;
  return !(await wasLinkRevoked(db, message.current, message.row));
}

/** Queues a new link for the address that an expired one went to. `wait` is 0 if it did, and else in milliseconds. */
export async function renew(context: Context, secret: string): Promise<{ visit: Visit; wait: number } | undefined> {
  // Anyone can ask, and one without a link must not take a turn at writing.
  const seen = await context.store.read((db) => findVisit(context, db, secret));
  if (!seen) return undefined;
  return context.store.write(
    async (tx) => {
      const visit = await findVisit(context, tx.db, secret);
      if (!visit?.message || !(await isRenewable(context, tx.db, visit))) return undefined;
      const { job, link } = visit;
      const author = authorOf(context, { tenant: job.tenant, actor: `link:${link.id}` });
      const earlier = (await listMessages(tx.db, visit.message.current)).filter(({ purpose }) => purpose === 'renewal');
      const allowedAt = LIMITS.map(({ most, within }) => (earlier.at(-most)?.createdAt ?? -Infinity) + within);
      const wait = Math.max(...allowedAt) - author.now;
      if (wait > 0) return { visit, wait };
      await queueFollowUp(context, tx, { job, ...visit.message }, 'renewal', author);
      return { visit, wait: 0 };
    },
    { locks: [seen.job] },
  );
}
