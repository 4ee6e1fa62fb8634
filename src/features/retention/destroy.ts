import { type AuditEvent, type Author, listEventRows, removeEvents } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import type { RetentionClass } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, sourceDigestOf } from '../../engine/details.ts';
import { loadTitle } from '../delivery/brand.ts';
import { revokeLinks } from '../delivery/link-queries.ts';

/** Takes a class out of the database. Gives the positions of the events that went, if any did. */
type Destroyer = (context: Context, tx: Transaction, job: Job, author: Author) => Promise<number[] | undefined>;

export const DESTROYERS: Record<RetentionClass, Destroyer> = {
  async inputs(context, { db }, job) {
    const { keyring } = context;
    const { id } = job;
    const title = job.artifactKey !== null && job.resultSha256 !== null && (await loadTitle(context, db, job));
    if (title) {
      const details = keyring.jobKey(job).encrypt(JSON.stringify({ ...decryptDetails(keyring, job), title }));
      await update(db, 'jobs', { details }, { id });
    }
    await update(db, 'jobs', { workingKey: null, order: null, request: null, secrets: null }, { id });
    return undefined;
  },

  /** With the signed PDFs goes all that could name a person. The digests of its key and subjects stay, so that a replay signs nothing and an erasure can be shown. */
  async artifacts({ keyring }, tx, job, { now }) {
    const { db } = tx;
    const { id: jobId } = job;
    const { encrypt } = keyring.jobKey(job);
    const details = encrypt(JSON.stringify({ path: '', pathDigest: sourceDigestOf(keyring, job) }));
    await update(db, 'jobs', { artifactKey: null, details, reason: null }, { id: jobId });
    await db.deleteFrom('outputs').where('jobId', '=', jobId).execute();
    await db.deleteFrom('terms').where('jobId', '=', jobId).where('role', '=', 'word').execute();
    await revokeLinks(tx, jobId, undefined, now);
    await update(db, 'attempts', { reason: null }, { jobId });
    await update(db, 'batchItems', { name: encrypt('') }, { jobId });
    await update(db, 'grants', { reason: encrypt('') }, { jobId });
    const addressed = db.updateTable('deliveries').where('jobId', '=', jobId).where('recipient', 'is not', null);
    await addressed.set({ recipient: encrypt('{}') }).execute();
    const purged = db.updateTable('attempts').where('jobId', '=', jobId).where('purgedAt', 'is not', null);
    await purged.set({ draft: null }).execute();
    return undefined;
  },

  /** The events of deletions stay, as the proof of them. */
  async events(_, { db }, { id: jobId }) {
    const rows = await listEventRows(db, jobId);
    const expiring = rows.filter(({ body }) => !(JSON.parse(body) as AuditEvent).retentionClass);
    const positions = expiring.map(({ position }) => position);
    await removeEvents(db, jobId, positions);
    await db.deleteFrom('terms').where('jobId', '=', jobId).execute();
    await update(db, 'signerCalls', { statement: '' }, { jobId });
    return positions;
  },
};
