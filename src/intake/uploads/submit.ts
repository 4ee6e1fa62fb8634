import { v7 as uuid } from 'uuid';
import { Refusal } from '../../core/refusal.ts';
import { checkBacklog } from '../../engine/admission.ts';
import { addToBatch, createBatch } from '../../engine/batches.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow, type RequestOptions, requestKey } from '../../engine/idempotency.ts';
import { type Candidate, prepareJobs, type UploadedSubmission } from '../../engine/prepare.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { replay, type Submitted, submit } from '../../engine/submit.ts';

/** Few enough that other requests are not kept waiting. */
const A_TRANSACTION = 8;

/** Gives an upload's job once it is durable. A conflict is a refusal. */
export async function submitUpload(
  context: Context,
  caller: Caller,
  submission: UploadedSubmission,
  terms: RequestOptions,
) {
  const { tenant } = caller;
  const [candidate] = (await prepareJobs(context, tenant, [submission], terms.ownUrl)) as [Candidate];
  const { kind, keyDigest, inputSha256, contentDigest } = candidate.job;
  const key = requestKey(context, tenant, terms.idempotencyKey, [kind, keyDigest, inputSha256, contentDigest]);
  const written = await context.store.write(
    async (tx): Promise<Submitted | Refusal> => {
      const earlier = await key.recall(tx.db);
      if (earlier instanceof Refusal) return earlier;
      if (earlier) {
        tx.counted.push([tenant, 'duplicates', 'idempotency_key']);
        return { job: await replay(context, tx, candidate, await getJob(tx.db, earlier)), outcome: 'replayed' };
      }
      const [result] = (await submit(context, tx, [candidate], authorOf(context, caller), terms.resubmit)) as [
        Submitted,
      ];
      if (result.outcome !== 'conflict') await key.remember(tx, result.job.id);
      return result;
    },
    { locks: [candidate.job, ...key.locks] },
  );
  const result = orThrow(written);
  if (result.outcome !== 'conflict') return { ...result, warnings: candidate.warnings };
  const { id, heldKey, withdrawnAt } = result.job;
  const rejected = `Its key belongs to job ${id}, which had other content and was rejected. Add ?resubmit=true.`;
  throw new Refusal(heldKey || withdrawnAt ? result.reason : rejected, 'invalid', id);
}

/** The same for many, as one batch. `contents` is what a request under the same `Idempotency-Key` must repeat. */
export async function submitUploads(
  context: Context,
  caller: Caller,
  submissions: (UploadedSubmission & { name: string })[],
  terms: RequestOptions & { contents: unknown },
) {
  const { store, clock } = context;
  const { tenant } = caller;
  const key = requestKey(context, tenant, terms.idempotencyKey, ['batch', terms.contents]);
  const earlier = orThrow(await store.read(key.recall));
  if (earlier) {
    await store.flushJournal();
    context.meter.count(tenant, 'duplicates', 'idempotency_key');
    return { id: earlier, isNew: false };
  }
  await checkBacklog(context, tenant, submissions.length);

  const id = uuid();
  for (let start = 0; start < submissions.length; start += A_TRANSACTION) {
    const group = submissions.slice(start, start + A_TRANSACTION);
    const candidates = await prepareJobs(context, tenant, group, terms.ownUrl);
    await store.write(
      async (tx) => {
        const results = await submit(context, tx, candidates, authorOf(context, caller), terms.resubmit);
        await addToBatch(context, tx, { batchId: id, first: start, names: group.map(({ name }) => name) }, results);
      },
      { locks: candidates.map(({ job }) => job), journal: 'later' },
    );
  }
  const made = await store.write(
    async (tx) => {
      const raced = await key.recall(tx.db);
      if (raced) return raced;
      await createBatch(tx, tenant, { id, size: submissions.length, createdAt: clock.now() });
      await key.remember(tx, id);
      return id;
    },
    { locks: key.locks },
  );
  return { id: orThrow(made), isNew: made === id };
}
