import { sql } from 'kysely';
import type { Job } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import { getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { addTerms, termsOf } from '../../engine/terms.ts';
import { listDeliveries } from './queries.ts';
import { decryptRecipient, type ResolvedRecipient } from './recipients.ts';
import { supersede } from './withdraw.ts';

const PAGE = 200;

const unindexed = (db: Db, limit: number) =>
  db.selectFrom('jobs').selectAll().where(sql<boolean>`"indexed" is null`).orderBy('id').limit(limit).execute();

/** An earlier release named a correction only on the new job. */
async function isUnnamedCorrection(db: Db, { id, supersedes, resultSha256 }: Job): Promise<boolean> {
  if (supersedes === null || resultSha256 === null) return false;
  const corrected = await getJob(db, supersedes);
  return (corrected.supersededBy ?? '') < id && !isDeleted(corrected, 'events');
}

/** Lets the jobs of an earlier release be searched by their keys, references and recipients, and names their corrections. */
export async function indexOldJobs(context: Context, signal?: AbortSignal): Promise<void> {
  const { store, keyring } = context;
  while (!signal?.aborted && (await store.read((db) => unindexed(db, 1))).length > 0) {
    await store.write(async (tx) => {
      for (const job of await unindexed(tx.db, PAGE)) {
        await update(tx.db, 'jobs', { indexed: 1 }, { id: job.id });
        if (await isUnnamedCorrection(tx.db, job)) await supersede(context, tx, job);
        if (isDeleted(job, 'artifacts')) continue;
        const planned = decryptSpec<{ recipients?: ResolvedRecipient[] }>(keyring, job)?.recipients ?? [];
        const sent = (await listDeliveries(tx.db, [job.id])).flatMap(
          (row) => decryptRecipient(context, job, row) ?? [],
        );
        await addTerms(
          tx,
          job,
          termsOf(context, job.tenant, decryptDetails(keyring, job), { recipients: [...planned, ...sent] }),
        );
      }
    });
  }
}
