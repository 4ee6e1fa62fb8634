import { v7 as uuid } from 'uuid';
import type { Job } from '../../adapters/database/schema.ts';
import type { CallbackRow, DeliveryRow, EndpointRow } from '../../adapters/database/service-schema.ts';
import { insert, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import { isTerminal } from '../../core/states.ts';

/** How long an endpoint is tried with an outcome. */
const OUTCOME_WINDOW = 72 * 3_600_000;

const UNSENT = {
  recipient: null,
  endpointId: null,
  required: 0,
  state: 'pending',
  attempts: 0,
  unknownSends: 0,
  workerId: null,
  error: null,
  finalStatus: null,
  purpose: null,
  followsId: null,
  replacedBy: null,
  providerId: null,
  smtpStatus: null,
  received: null,
  remindAfter: null,
  bouncedAt: null,
  downloadedAt: null,
  withdrawnAt: null,
  dismissedAt: null,
  finishedAt: null,
} as const;

export function newDelivery(
  { id: jobId, tenant, schemaVersion }: Job,
  now: number,
  to: Pick<DeliveryRow, 'channel' | 'lane' | 'giveUpAt'> & Partial<DeliveryRow>,
): DeliveryRow {
  return { id: uuid(), tenant, schemaVersion, jobId, createdAt: now, readyAt: now, ...UNSENT, ...to };
}

export const newNotification = (job: Job, endpointId: string, now: number): DeliveryRow =>
  newDelivery(job, now, { channel: 'webhook', lane: endpointId, endpointId, giveUpAt: now + OUTCOME_WINDOW });

export async function addDeliveries({ db }: Transaction, deliveries: DeliveryRow[]): Promise<void> {
  await insert(db, 'deliveries', deliveries);
}

/** Puts each outcome that a transaction reached in the outbox, for each of its tenant's endpoints. */
export async function announceOutcomes(tx: Transaction): Promise<void> {
  const ended = tx.moved.filter(({ state }) => isTerminal(state));
  for (const tenant of new Set(ended.map((job) => job.tenant))) {
    for (const { id } of await listEndpoints(tx.db, tenant)) {
      const jobs = ended.filter((job) => job.tenant === tenant);
      await addDeliveries(
        tx,
        jobs.map((job) => newNotification(job, id, job.updatedAt)),
      );
    }
  }
}

export function listEndpoints(db: Db, tenant: string): Promise<EndpointRow[]> {
  return db
    .selectFrom('endpoints')
    .selectAll()
    .where('tenant', '=', tenant)
    .where('removedAt', 'is', null)
    .orderBy('id')
    .execute();
}

export async function removeEndpoint({ db }: Transaction, tenant: string, id: string, now: number): Promise<boolean> {
  const removal = db
    .updateTable('endpoints')
    .set({ removedAt: now, target: '' })
    .where('tenant', '=', tenant)
    .where('id', '=', id);
  return (await removal.executeTakeFirst()).numUpdatedRows > 0;
}

export function listDeliveries(db: Db, jobIds: string[]): Promise<DeliveryRow[]> {
  return db.selectFrom('deliveries').selectAll().where('jobId', 'in', jobIds).orderBy('id').execute();
}

export function findDelivery(db: Db, id: string): Promise<DeliveryRow | undefined> {
  return db.selectFrom('deliveries').selectAll().where('id', '=', id).executeTakeFirst();
}

/** The newest first, since a server may use an id again. */
export function listByProviderId(db: Db, providerId: string): Promise<DeliveryRow[]> {
  return db.selectFrom('deliveries').selectAll().where('providerId', '=', providerId).orderBy('id', 'desc').execute();
}

const inState = (db: Db, state: DeliveryRow['state']) =>
  db.selectFrom('deliveries').where('finishedAt', 'is', null).where('state', '=', state);

export function dueLanes(db: Db, now: number) {
  return inState(db, 'pending').select(['lane', 'channel', 'tenant']).distinct().where('readyAt', '<=', now).execute();
}

export function dueIn(db: Db, lane: string, now: number, limit: number, tenant?: string): Promise<DeliveryRow[]> {
  return inState(db, 'pending')
    .selectAll()
    .$if(tenant !== undefined, (query) => query.where('tenant', '=', tenant ?? ''))
    .where('lane', '=', lane)
    .where('readyAt', '<=', now)
    .orderBy('readyAt')
    .limit(limit)
    .execute();
}

export const hasDueMail = async (db: Db, now: number): Promise<boolean> =>
  (await dueIn(db, 'email', now, 1)).length > 0;

export const isSendingMail = async (db: Db): Promise<boolean> =>
  (await beingSent(db)).some(({ channel }) => channel === 'email');

export const hasWaitingMail = async (db: Db): Promise<boolean> =>
  (await hasDueMail(db, Number.MAX_SAFE_INTEGER)) || isSendingMail(db);

export function overdue(db: Db, now: number, limit: number): Promise<DeliveryRow[]> {
  return inState(db, 'pending').selectAll().where('giveUpAt', '<=', now).limit(limit).execute();
}

export function beingSent(db: Db): Promise<DeliveryRow[]> {
  return inState(db, 'sending').selectAll().execute();
}

/** Changes a delivery unless it has been changed since it was read, and gives it as it is then. */
export async function moveDelivery(
  { db }: Transaction,
  delivery: DeliveryRow,
  changes: Partial<DeliveryRow>,
): Promise<DeliveryRow | undefined> {
  const { id, state, attempts, readyAt } = delivery;
  return (await update(db, 'deliveries', changes, { id, state, attempts, readyAt })) === 1
    ? { ...delivery, ...changes }
    : undefined;
}

/** Gives false for one that has been recorded before. */
export async function addCallback({ db }: Transaction, callback: CallbackRow): Promise<boolean> {
  const added = await db
    .insertInto('callbacks')
    .values(callback)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirst();
  return added.numInsertedOrUpdatedRows === 1n;
}
