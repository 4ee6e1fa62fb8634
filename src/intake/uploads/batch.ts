import { v7 as uuid } from 'uuid';
import { scopeOf } from '../../adapters/database/scope.ts';
import { insert } from '../../adapters/database/statements.ts';
import { putNoted } from '../../adapters/database/tables.ts';
import { checkBacklog } from '../../engine/admission.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow, requestKey } from '../../engine/idempotency.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import { admit, draftOffer, type Offer, type Terms } from './submit.ts';

/** Few enough that other requests are not kept waiting. */
const A_TRANSACTION = 8;

/** Accepts many seals. The batch itself comes to exist last, so one that is cut off is simply sent again. */
export async function submitBatch(
  context: Context,
  caller: Caller,
  offers: (Offer & { name: string })[],
  terms: Terms,
) {
  const { store, keyring, clock } = context;
  const { tenant } = caller;
  const contents = offers.map(({ name, inputs, request }) => [
    name,
    inputs[0]?.sha256,
    request.kind === 'seal' && [request.seal.key, request.seal.embed],
  ]);
  const key = requestKey(context, tenant, terms.idempotencyKey, ['batch', contents]);
  const earlier = orThrow(await store.read(key.recall));
  if (earlier) {
    context.meter.count(tenant, 'duplicates', 'idempotency_key');
    return { id: earlier, isNew: false };
  }
  await checkBacklog(context, tenant, offers.length);

  const batchId = uuid();
  for (let start = 0; start < offers.length; start += A_TRANSACTION) {
    const group = offers.slice(start, start + A_TRANSACTION);
    const drafted = await Promise.all(
      group.map(async (offer) => ({ ...offer, ...(await draftOffer(context, tenant, offer, terms.ownUrl)) })),
    );
    await store.write(async (tx) => {
      const items = [];
      for (const [index, offer] of drafted.entries()) {
        const { job, outcome } = await admit(context, tx, offer, authorOf(context, caller), terms.resubmit);
        items.push({
          batchId,
          ...scopeOf(tenant),
          position: start + index,
          jobId: job.id,
          name: keyring.jobKey(job).lock(isDeleted(job, 'artifacts') ? '' : offer.name),
          outcome,
        });
      }
      await insert(tx.db, 'batchItems', items);
    });
  }
  const id = orThrow(
    await store.write(async (tx) => {
      const raced = await key.recall(tx.db);
      if (raced) return raced;
      await putNoted(tx, 'batches', { id: batchId, ...scopeOf(tenant), size: offers.length, createdAt: clock.now() });
      // An item that was only replayed has left no event to bring it into the journal.
      tx.noted.push(['batchItems', { batchId, outcome: 'replayed' }], ['batchItems', { batchId, outcome: 'conflict' }]);
      await key.remember(tx, batchId);
      return batchId;
    }),
  );
  return { id, isNew: id === batchId };
}
