import { type Expression, sql } from 'kysely';
import type { Author } from '../../adapters/database/events.ts';
import { recordAction } from '../../adapters/database/events.ts';
import { IS_RECIPIENT } from '../../adapters/database/migrations/009-recipients.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { Delivery } from '../../core/api/resources.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import type { DeliveryEvent, DeliveryStatus } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { targetsIn } from './endpoints.ts';
import { addDeliveries, findDelivery, newNotification } from './queries.ts';
import { decryptRecipient } from './recipients.ts';

// A recipient is followed through one delivery: the first, or the resend that has replaced it.

/** The same as `RECIPIENT_STATUS`. */
export function statusOf({ withdrawnAt, downloadedAt, finalStatus, state }: DeliveryRow): DeliveryStatus {
  if (withdrawnAt !== null) return 'withdrawn';
  if (downloadedAt !== null) return 'downloaded';
  if (finalStatus === 'bounced') return 'bounced';
  return state === 'failed' ? 'failed' : state === 'accepted' ? 'sent' : 'waiting';
}

/** The same as `IS_RECIPIENT`. */
export const isRecipient = ({ recipient, replacedBy, purpose }: DeliveryRow): boolean =>
  recipient !== null && replacedBy === null && (purpose ?? 'resend') === 'resend';

export const isFollowUp = ({ purpose }: DeliveryRow): boolean => purpose === 'reminder' || purpose === 'renewal';

/** A message stays marked as `sending` when its sender dies, until a sweep finds it. */
export const hasLiveSender = async ({ worker }: Context, { id, workerId }: DeliveryRow, db?: Db): Promise<boolean> =>
  workerId === worker.id ? worker.sends.has(id) : worker.isAlive(workerId ?? '', db);

const isReached = ({ downloadedAt, state, finalStatus }: DeliveryRow) =>
  downloadedAt !== null || (state === 'accepted' && finalStatus !== 'bounced');

/** Of one job's deliveries: whether all its required recipients have been reached. Null if it has none. */
export function wereReached(deliveries: DeliveryRow[]): boolean | null {
  const required = deliveries.filter((row) => row.required && isRecipient(row));
  return required.length === 0 ? null : required.every(isReached);
}

/** The same as a condition on `jobs`. */
export function whereReached(wanted: boolean | undefined): Expression<boolean> | undefined {
  if (wanted === undefined) return undefined;
  const required = sql`select 1 from "deliveries" where "jobId" = "jobs"."id" and "required" = 1 and ${sql.raw(IS_RECIPIENT)}`;
  const missed = sql<boolean>`exists (${required} and "downloadedAt" is null
    and ("deliveries"."state" != 'accepted' or coalesce("finalStatus", '') = 'bounced'))`;
  return wanted ? sql`(exists (${required}) and not ${missed})` : missed;
}

/** The delivery that stands for the recipient of `row` now. */
export async function findCurrent(db: Db, row: DeliveryRow): Promise<DeliveryRow> {
  const next = isFollowUp(row) ? row.followsId : row.replacedBy;
  const found = next && (await findDelivery(db, next));
  return found ? findCurrent(db, found) : row;
}

/** Records that a recipient has had all of every file. Only the first time counts. */
export async function markDownloaded(context: Context, tx: Transaction, job: Job, row: DeliveryRow, author: Author) {
  const { id, downloadedAt } = await findCurrent(tx.db, row);
  if (downloadedAt !== null) return;
  await update(tx.db, 'deliveries', { downloadedAt: author.now, remindAfter: null }, { id });
  recordAction(tx, job, { action: 'received', subject: id }, author);
  await notify(context, tx, job, 'delivery.downloaded', id);
}

/** Queues a message about a delivery for each endpoint that has asked for such events. */
export async function notify(context: Context, tx: Transaction, job: Job, purpose: DeliveryEvent, followsId: string) {
  const targets = (await targetsIn(tx.db, context, job.tenant)).filter(({ events }) => events.includes(purpose));
  await addDeliveries(
    tx,
    targets.map(({ id }) => ({ ...newNotification(job, id, context.clock.now()), purpose, followsId })),
  );
}

export function describeDelivery(context: Context, job: Job, row: DeliveryRow): Delivery {
  const { id, jobId, channel, endpointId, state, attempts, unknownSends, error, finalStatus } = row;
  const { purpose, followsId, replacedBy, providerId, smtpStatus } = row;
  const recipient = decryptRecipient(context, job, row);
  return {
    ...{ id, jobId, channel, endpointId, purpose, followsId, replacedBy },
    address: recipient?.address ?? null,
    name: (recipient?.channel === 'email' && recipient.name) || null,
    outputs: recipient?.outputs ?? null,
    required: row.required === 1,
    status: statusOf(row),
    ...{ state, attempts, unknownSends, error, smtpStatus, providerId, finalStatus },
    createdAt: isoTime(row.createdAt),
    nextAttemptAt: isoOrNull(state === 'pending' ? row.readyAt : null),
    finishedAt: isoOrNull(row.finishedAt),
    sentAt: isoOrNull(state === 'accepted' ? row.finishedAt : null),
    bouncedAt: isoOrNull(row.bouncedAt),
    downloadedAt: isoOrNull(row.downloadedAt),
    withdrawnAt: isoOrNull(row.withdrawnAt),
    dismissedAt: isoOrNull(row.dismissedAt),
  };
}
