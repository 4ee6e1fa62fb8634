import { sql } from 'kysely';
import { update } from '../../adapters/database/statements.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { addTerms, termsOf } from '../../engine/terms.ts';
import { listDeliveries } from './queries.ts';
import { decryptRecipient, type ResolvedRecipient } from './recipients.ts';

const PAGE = 200;

const unindexed = (db: Db, limit: number) =>
  db.selectFrom('jobs').selectAll().where(sql<boolean>`"indexed" is null`).orderBy('id').limit(limit).execute();

/** Lets the jobs of an earlier release be searched, by their keys, references and recipients. */
export async function indexOldJobs(context: Context, signal?: AbortSignal): Promise<void> {
  const { store, keyring } = context;
  while (!signal?.aborted && (await store.read((db) => unindexed(db, 1))).length > 0) {
    await store.write(async (tx) => {
      for (const job of await unindexed(tx.db, PAGE)) {
        await update(tx.db, 'jobs', { indexed: 1 }, { id: job.id });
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
