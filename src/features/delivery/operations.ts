import pMap from 'p-map';
import type * as z from 'zod';
import { recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { deliveryFilter, deliverySelection, resending } from '../../core/api/requests.ts';
import type { Delivery, Mended, RecipientDelivery } from '../../core/api/resources.ts';
import type { Recipient } from '../../core/api/submission.ts';
import { emailAddress, webhookAddress } from '../../core/api/submission.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller, localCaller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import type { RequestOptions } from '../../engine/idempotency.ts';
import { orThrow, requestKey } from '../../engine/idempotency.ts';
import { expandId, getJob } from '../../engine/queries/jobs.ts';
import { addTerms, termsOf } from '../../engine/terms.ts';
import { decryptFields } from './brand.ts';
import { storedOutputs } from './documents.ts';
import { type DeliveryFilter, describeRecipient, listRecipients } from './listing.ts';
import { dismiss, type Mend, refuseSending, remind, resend } from './mend.ts';
import { addDeliveries, findDelivery, listDeliveries } from './queries.ts';
import { checkWebhookUrl, deliveryTo, filesFor, resolveRecipients } from './recipients.ts';
import { describeDelivery } from './status.ts';

/** A delivery's id, or several deliveries by their ids or by a filter. */
export type DeliverySelection = string | z.input<typeof deliverySelection>;

/** What is done to one delivery throws if it cannot be. Of several, those are `skipped`. */
export interface Deliveries {
  /** One for each recipient, oldest first. */
  list(filter?: DeliveryFilter): AsyncIterable<RecipientDelivery>;
  /** Sends the same message again, or to a corrected address. It signs nothing, and is safe to repeat. */
  resend(selection: DeliverySelection, options?: { to?: string | undefined }): Promise<Mended>;
  /** Writes again to those who have not downloaded. */
  remind(selection: DeliverySelection): Promise<Mended>;
  /** Accepts that a recipient was not reached, which ends its alert. */
  dismiss(selection: DeliverySelection): Promise<Mended>;
}

const AT_ONCE = 50;

/** With `send`, each new message is tried before the call returns. Otherwise it is left to a worker. */
export function deliveryOperations(context: Context, caller = localCaller(context), send = false): Deliveries {
  const { store, settings } = context;

  async function select(selection: DeliverySelection): Promise<DeliveryRow[]> {
    const given = typeof selection === 'string' ? { ids: [selection] } : selection;
    const { ids, ...filter } = parseWith(deliverySelection, given, 'The deliveries');
    if (ids && Object.values(filter).some(Boolean))
      throw new UsageError('Name deliveries by their ids or by a filter, not both.');
    const rows: DeliveryRow[] = [];
    if (!ids) for await (const { row } of listRecipients(context, caller, filter)) rows.push(row);
    for (const id of new Set(ids)) {
      const row = await store.read(async (db) => findDelivery(db, await expandId(db, 'deliveries', caller.tenant, id)));
      if (row?.tenant !== caller.tenant)
        throw new Refusal(
          ids && ids.length > 1 ? `No delivery has the id ${id}.` : 'No delivery has that id.',
          'not_found',
        );
      rows.push(row);
    }
    return rows;
  }

  async function apply(mend: Mend, rows: DeliveryRow[], isOne: boolean): Promise<Mended> {
    async function mendOne({ id, jobId }: DeliveryRow) {
      const change = async (tx: Transaction) =>
        mend(context, tx, (await findDelivery(tx.db, id)) as DeliveryRow, authorOf(context, caller));
      return store.write(change, { locks: [await store.read((db) => getJob(db, jobId))] });
    }
    const start = context.clock.now();
    const results = await pMap(rows, mendOne, { concurrency: AT_ONCE });
    if (isOne) orThrow(results[0]);
    const made = results.filter((result): result is DeliveryRow => !(result instanceof Refusal));
    if (send) {
      const { sendNow } = await import('./outbox.ts');
      await sendNow(context, made);
    }
    const describe = ({ id, jobId }: DeliveryRow) =>
      store.read(async (db) =>
        describeRecipient(context, { job: await getJob(db, jobId), row: (await findDelivery(db, id)) as DeliveryRow }),
      );
    return {
      deliveries: await pMap(made, describe, { concurrency: AT_ONCE }),
      repeated: made
        .filter((row) => mend !== dismiss && row.createdAt < start && row.state !== 'pending')
        .map(({ id }) => id),
      skipped: rows.flatMap(({ id }, index) =>
        results[index] instanceof Refusal ? { id, reason: results[index].message } : [],
      ),
    };
  }

  function checkAddress(rows: DeliveryRow[], to: string): string {
    const [row, ...others] = rows;
    if (!row || others.length > 0)
      throw new UsageError(`A corrected address is for one delivery, and ${rows.length} are named.`);
    const schema = row.channel === 'email' ? emailAddress : webhookAddress;
    const address = parseWith(schema, to, 'The corrected address');
    if (row.channel === 'webhook') checkWebhookUrl(settings.webhooks, address);
    return address;
  }

  return {
    async *list(filter = {}) {
      for await (const found of listRecipients(context, caller, parseWith(deliveryFilter, filter, 'The filter')))
        yield describeRecipient(context, found);
    },
    async resend(selection, options = {}) {
      const { to } = parseWith(resending, options, 'The resend');
      const rows = await select(selection);
      return apply(resend(to === undefined ? to : checkAddress(rows, to)), rows, typeof selection === 'string');
    },
    remind: async (selection) => apply(remind, await select(selection), typeof selection === 'string'),
    dismiss: async (selection) => apply(dismiss, await select(selection), typeof selection === 'string'),
  };
}

/** Sends a job's signed documents to more recipients. Nothing is signed, and the job's outcome stays. */
export async function deliverAgain(
  context: Context,
  caller: Caller,
  job: Job,
  recipients: Recipient[],
  terms: RequestOptions,
): Promise<Delivery[]> {
  const { files } = await storedOutputs(context, job);
  for (const recipient of recipients) filesFor(recipient, files);
  const rows = resolveRecipients(context, { recipients, fields: decryptFields(context, job) }, terms.ownUrl).map(
    (resolved) => deliveryTo(context, job, resolved, false),
  );
  const key = requestKey(context, caller.tenant, terms.idempotencyKey, ['deliveries', job.id, recipients]);
  const ids = await context.store.write(
    async (tx) => {
      const earlier = await key.recall(tx.db);
      if (earlier) return earlier;
      const refusal = refuseSending(await getJob(tx.db, job.id));
      if (refusal) return refusal;
      await addDeliveries(tx, rows);
      await addTerms(tx, job, termsOf(context, job.tenant, { path: '' }, { recipients }));
      for (const { id } of rows)
        recordAction(tx, job, { action: 'delivery_requested', subject: id }, authorOf(context, caller));
      const made = rows.map(({ id }) => id).join();
      await key.remember(tx, made);
      return made;
    },
    { locks: [job, ...key.locks] },
  );
  const wanted = orThrow(ids).split(',');
  const all = await context.store.read((db) => listDeliveries(db, [job.id]));
  return all.filter(({ id }) => wanted.includes(id)).map((row) => describeDelivery(context, job, row));
}
