import type { Author } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orderOf } from '../../engine/details.ts';
import { type Drafted, differenceFrom, draftJob, type Upload } from '../../engine/draft.ts';
import { orThrow, requestKey } from '../../engine/idempotency.ts';
import { rejectJob } from '../../engine/outcomes.ts';
import { acceptJobs, getJob, jobsWithKeys } from '../../engine/queries/jobs.ts';
import { keepInput } from '../../engine/queries/objects.ts';
import { orderSignature } from '../../engine/signing/choice.ts';
import type { Intake, Uploaded } from '../../engine/upload.ts';
import { addressees, filesFor } from '../../features/delivery/recipients.ts';
import { choosePolicy } from '../../features/retention/policies.ts';
import { draftPacket } from '../../kinds/packet/draft.ts';
import type { SealOrder } from '../../kinds/seal/attempt.ts';
import type { Seal } from '../../kinds/seal/schema.ts';
import { checkEntitlements, forStorage, type Request, secretsIn } from './request.ts';

/** A request whose files are in the vault. */
export interface Offer {
  request: Request;
  intake: Intake;
  /** One a document, in order. */
  inputs: Uploaded[];
  /** Tried on every document. */
  passwords: string[];
}

export interface Terms {
  /** Whether a job that was rejected without a signature gives up its key. */
  resubmit?: boolean | undefined;
  idempotencyKey?: string | undefined;
  ownUrl?: string | undefined;
}

export interface Admitted {
  job: Job;
  outcome: 'accepted' | 'replayed' | 'conflict';
  warnings: string[];
}

/** Gives an offer's job once it is durable: a new one, or the one that its business key has already. */
export async function submit(context: Context, caller: Caller, offer: Offer, terms: Terms): Promise<Admitted> {
  const drafted = await draftOffer(context, caller.tenant, offer, terms.ownUrl);
  const { draft } = drafted;
  const key = requestKey(context, caller.tenant, terms.idempotencyKey, [
    draft.kind,
    draft.keyDigest,
    draft.inputSha256,
    draft.contentDigest,
  ]);
  const admitted = orThrow(
    await context.store.write(async (tx): Promise<Admitted | Refusal> => {
      const earlier = await key.recall(tx.db);
      if (earlier instanceof Refusal) return earlier;
      if (earlier) {
        await offer.intake.discardIn(tx);
        tx.counted.push([caller.tenant, 'duplicates', 'idempotency_key']);
        return { job: await getJob(tx.db, earlier), outcome: 'replayed', warnings: [] };
      }
      const result = await admit(context, tx, { ...offer, ...drafted }, authorOf(context, caller), terms.resubmit);
      if (result.outcome !== 'conflict') await key.remember(tx, result.job.id);
      return result;
    }),
  );
  if (admitted.outcome !== 'conflict') return admitted;
  const { id, heldKey } = admitted.job;
  const reason = heldKey
    ? differenceFrom(admitted.job, draft)
    : `Its key belongs to job ${id}, which had other content and was rejected. Add ?resubmit=true.`;
  throw new Refusal(reason ?? '', 'invalid', id);
}

export async function admit(
  { keyring }: Context,
  tx: Transaction,
  offer: Offer & Drafted,
  author: Author,
  resubmit = false,
): Promise<Admitted> {
  const { draft, failure, intake, warnings = [] } = offer;
  const newest = (await jobsWithKeys(tx.db, [draft.keyDigest])).at(-1);
  if (newest && (newest.heldKey !== null || !resubmit)) {
    await intake.discardIn(tx);
    if (differenceFrom(newest, draft)) return { job: newest, outcome: 'conflict', warnings };
    tx.counted.push([newest.tenant, 'duplicates', 'business_key']);
    return { job: newest, outcome: 'replayed', warnings };
  }
  const job = (await acceptJobs(tx, [draft], author)).get(draft.keyDigest) ?? draft;
  for (const { objectId, size, sha256 } of offer.inputs) await keepInput(tx, objectId, size, sha256);
  return {
    job: (failure && (await rejectJob(tx, keyring, job, failure, author))) ?? job,
    outcome: 'accepted',
    warnings,
  };
}

export async function draftOffer(
  context: Context,
  tenant: string,
  offer: Offer,
  baseUrl: string | undefined,
): Promise<Drafted> {
  const { request, intake, inputs, passwords } = offer;
  checkEntitlements(context, tenant, request);
  const upload = {
    jobId: intake.jobId,
    key: intake.key,
    request: forStorage(request, inputs),
    secrets: secretsIn(request, passwords),
  };
  const drafted: Drafted =
    request.kind === 'packet'
      ? await draftPacket(context, request.packet, { tenant, path: '', found: inputs, upload, baseUrl })
      : { draft: await draftSeal(context, request.seal, { tenant, inputs, upload, baseUrl }) };
  const order = orderOf<Pick<SealOrder, 'signature'>>(context.keyring, drafted.draft);
  if (order) await context.signers.check([order.signature.signer]);
  return drafted;
}

async function draftSeal(
  context: Context,
  seal: Seal,
  from: { tenant: string; inputs: Uploaded[]; upload: Upload; baseUrl: string | undefined },
): Promise<Job> {
  const { tenant, inputs, upload, baseUrl } = from;
  const { embed, recipients, reference, deadline } = seal;
  if (recipients?.length && !embed)
    throw new Refusal('A seal keeps no document to deliver unless it has "embed". Add it.', 'invalid');
  for (const recipient of recipients ?? []) filesFor(recipient, [{ name: 'result.pdf' }]);
  const choice = embed === true ? {} : embed || undefined;
  const order: SealOrder | undefined = choice && {
    signature: orderSignature(context, tenant, choice),
    recipients: addressees(context, recipients ?? [], baseUrl),
  };
  const key = seal.key ?? inputs.map(({ sha256 }) => sha256);
  const details = { path: '', reference, ...(key.length === 1 ? { id: key[0] } : { key }) };
  const content = choice && { signature: choice, recipients };
  const policy = await choosePolicy(context, tenant, seal.retention);
  return draftJob(context, { policy, tenant, kind: 'seal', key, inputs, details, content, order, upload, deadline });
}
