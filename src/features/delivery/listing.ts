import { sql } from 'kysely';
import type * as z from 'zod';
import { IS_RECIPIENT, RECIPIENT_STATUS } from '../../adapters/database/migrations/009-recipients.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { deliveryFilter } from '../../core/api/requests.ts';
import type { RecipientDelivery } from '../../core/api/resources.ts';
import { DELIVERY_STATUSES, type DeliveryStatus } from '../../core/model.ts';
import { getBatch } from '../../engine/batches.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptKey } from '../../engine/details.ts';
import { lookUpJob } from '../../engine/lookup.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { decryptRecipient, getsAttachments } from './recipients.ts';
import { describeDelivery, statusOf } from './status.ts';

export type DeliveryFilter = z.input<typeof deliveryFilter>;

export interface Listed {
  job: Job;
  row: DeliveryRow;
}

const PAGE = 500;
const NOT_DOWNLOADED = ['waiting', 'sent', 'bounced', 'failed'] as const;

/** One delivery for each recipient that `filter` matches, oldest first. */
export async function* listRecipients(
  context: Context,
  caller: Caller,
  filter: DeliveryFilter,
  after = '',
  size = PAGE,
) {
  const { store } = context;
  const { status } = filter;
  const batchId = filter.batch && (await getBatch(context, caller.tenant, filter.batch)).id;
  const jobId = filter.job && (await lookUpJob(context, caller, filter.job)).id;
  const statuses = status === 'not-downloaded' ? NOT_DOWNLOADED : status ? [status] : DELIVERY_STATUSES;
  for (let last: string | undefined = after; last !== undefined; ) {
    const scope = { tenant: caller.tenant, batchId, jobId, after: last, size };
    const page: Listed[] = await store.read((db) => readPage(db, scope, statuses));
    yield* status === 'not-downloaded' ? page.filter((found) => hasDownloadLeft(context, found)) : page;
    last = page[size - 1]?.row.id;
  }
}

/** Whoever was sent attachments has nothing to download, and nor has anyone once the documents are deleted or corrected. */
function hasDownloadLeft(context: Context, { job, row }: Listed): boolean {
  const recipient = decryptRecipient(context, job, row);
  if (isDeleted(job, 'artifacts') || job.supersededBy !== null) return false;
  return !(recipient && getsAttachments(recipient) && statusOf(row) === 'sent');
}

type Scope = Record<'tenant' | 'after', string> & Record<'batchId' | 'jobId', string | undefined> & { size: number };

/** One query a status, since the index has each in order. */
async function readPage(db: Db, { tenant, after, batchId, jobId, size }: Scope, statuses: readonly DeliveryStatus[]) {
  let query = db.selectFrom('deliveries').select('id').where('tenant', '=', tenant).where('id', '>', after);
  query = query.where(sql.raw<boolean>(IS_RECIPIENT)).orderBy('id').limit(size);
  if (jobId) query = query.where('jobId', '=', jobId);
  if (batchId) {
    const items = db.selectFrom('batchItems').select('jobId').where('batchId', '=', batchId);
    query = query.where('jobId', 'in', items.where('outcome', '!=', 'conflict'));
  }
  const found = await Promise.all(
    statuses.map((status) => query.where(sql.raw(RECIPIENT_STATUS), '=', status).execute()),
  );
  const ids = found
    .flatMap((rows) => rows.map(({ id }) => id))
    .sort()
    .slice(0, size);
  if (ids.length === 0) return [];
  const rows = await db.selectFrom('deliveries').selectAll().where('id', 'in', ids).orderBy('id').execute();
  const jobs = await db
    .selectFrom('jobs')
    .selectAll()
    .where(
      'id',
      'in',
      rows.map((row) => row.jobId),
    )
    .execute();
  const byId = new Map(jobs.map((job) => [job.id, job]));
  return rows.map((row): Listed => ({ row, job: byId.get(row.jobId) as Job }));
}

export function describeRecipient(context: Context, { job, row }: Listed): RecipientDelivery {
  const { reference = null } = decryptDetails(context.keyring, job);
  return {
    ...describeDelivery(context, job, row),
    key: decryptKey(context.keyring, job),
    reference,
    supersededBy: job.supersededBy,
    deleted: isDeleted(job, 'artifacts'),
  };
}
