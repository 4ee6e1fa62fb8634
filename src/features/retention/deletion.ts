import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { select, update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { OWN_LAYERS } from '../../core/api/retention.ts';
import type { RetentionClass } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails } from '../../engine/details.ts';
import { bitOf, getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { DESTROYERS } from './destroy.ts';
import { copiesOf, holdsOn, type StoredCopies } from './manifest.ts';
import { owedCopies } from './queries.ts';

interface DeletionRequest {
  job: Job;
  name: RetentionClass;
  /** Read in this transaction. */
  holdings: StoredCopies;
  author: Author;
}

/**
 * The one transaction in which a class is deleted. Its key is destroyed at once, and from then on each other layer
 * owes an acknowledgement. Gives the number of objects that are gone already.
 */
export async function startDeletion(
  context: Context,
  tx: Transaction,
  { job, name, holdings, author }: DeletionRequest,
): Promise<number> {
  if (job.finishedAt === null || isDeleted(job, name) || holdsOn(job, holdings).length > 0) return 0;
  const { now } = author;
  const copies = copiesOf(job, holdings)
    .filter((copy) => copy.class === name && copy.deletedAt === null)
    .map((copy) => ({
      ...copy,
      place: OWN_LAYERS.includes(copy.layer) ? copy.place : identityOf(context, job),
      dueAt: Math.min(copy.dueAt ?? now, now),
      startedAt: now,
    }));
  await update(tx.db, 'jobs', { deleted: job.deleted | bitOf(name) }, { id: job.id });
  await putRows(tx.db, 'copies', copies);
  for (const { layer, place } of copies)
    if (layer === 'vault' && place) await update(tx.db, 'objects', { state: 'discarded' }, { id: place });
  const stored = copies.find(({ layer }) => layer === 'database');
  if (!stored) return 0;
  const positions = await DESTROYERS[name](context, tx, job, author);
  return Number(await acknowledge(tx, stored, author, { positions }));
}

/** What an outside layer knows the job by. It is kept until the layer has answered. */
function identityOf({ keyring }: Context, job: Job): string {
  const { key, id, reference = null } = decryptDetails(keyring, job);
  return keyring.jobKey(job).encrypt(JSON.stringify({ key: key ?? id ?? null, reference }));
}

/** Records that a layer no longer has a copy, and if it was the last, that the deletion is complete. False for a repeat. */
export async function acknowledge(
  tx: Transaction,
  { id, jobId, layer, sha256, class: retentionClass }: CopyRow,
  author: Author,
  more: { reasonCode?: string | undefined; positions?: number[] | undefined } = {},
): Promise<boolean> {
  const [current] = await select(tx.db, 'copies', { id });
  if (current?.deletedAt !== null) return false;
  await update(tx.db, 'copies', { deletedAt: author.now, place: null, volume: null, error: null }, { id });
  const job = await getJob(tx.db, jobId);
  const about = { retentionClass, policy: job.policy };
  recordAction(tx, job, { action: 'deleted', subject: sha256 ?? undefined, layer, ...about, ...more }, author);
  const owed = owedCopies(tx.db).select('id').where('jobId', '=', jobId).where('class', '=', retentionClass);
  if (!(await owed.executeTakeFirst()))
    recordAction(tx, job, { action: 'deletion_completed', subject: undefined, ...about }, author);
  return true;
}
