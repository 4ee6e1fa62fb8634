import type * as z from 'zod';
import type { Job } from '../../adapters/database/schema.ts';
import type { resubmission } from '../../core/api/requests.ts';
import type { SecretRef } from '../../core/api/submission.ts';
import { Refusal } from '../../core/refusal.ts';
import { checkBacklog } from '../../engine/admission.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, unwrapKey } from '../../engine/details.ts';
import type { JobKind, JobRequest } from '../../engine/kind.ts';
import { jobsWithKeys } from '../../engine/queries/jobs.ts';
import { decryptUpload } from '../../engine/request.ts';
import { Upload } from '../../engine/upload.ts';
import { submitUpload } from './submit.ts';

type NewPasswords = z.output<typeof resubmission>;

/** Makes a new job of a rejected one's uploads. Asked twice, it gives the same one. */
export async function resubmit(context: Context, caller: Caller, job: Job, given: NewPasswords, ownUrl?: string) {
  const { store, vault, keyring } = context;
  if (job.state !== 'rejected' || job.heldKey !== null) {
    throw new Refusal(
      `Only a job that was rejected without a signature can be resubmitted. Job ${job.id} is ${job.state}.`,
    );
  }
  if (job.withdrawnAt !== null) throw new Refusal(`Job ${job.id} was withdrawn. Submit a correction under a new key.`);
  const successor = (await store.read((db) => jobsWithKeys(db, [job.keyDigest]))).find(
    ({ previousJobId }) => previousJobId === job.id,
  );
  if (successor) return { job: successor, outcome: 'replayed' as const, warnings: [] };
  const stored = decryptUpload(context, job);
  if (!stored) throw new Refusal(`The service does not hold the inputs of job ${job.id}. Submit them again.`, 'gone');
  await checkBacklog(context, caller.tenant);

  const kind = context.kinds[job.kind];
  const request = renew(kind, stored.request, given, context.clock.now());
  const key = unwrapKey(keyring, job, 'workingKey').bytes;
  const upload = new Upload(context, caller.tenant);
  try {
    const inputs = [];
    for (const input of stored.inputs) inputs.push(await upload.take(vault.read(key, input)));
    const passwords = given.password === undefined ? [] : [given.password];
    const submission = {
      kind,
      request,
      upload,
      inputs,
      passwords,
      containers: decryptDetails(keyring, job).containers,
    };
    return await submitUpload(context, caller, submission, { resubmit: true, ownUrl });
  } catch (error) {
    await upload.discard();
    throw error;
  }
}

function renew(kind: JobKind, request: JobRequest, { passwords = {}, protect }: NewPasswords, now: number): JobRequest {
  const named = kind.references(request);
  const stray = Object.keys(passwords).find((id) => !named.documentIds.includes(id));
  if (stray !== undefined)
    throw new Refusal(`The job has no document "${stray}". Correct the id, or give "password".`, 'invalid');
  if (typeof named.protect === 'object' && protect === undefined)
    throw new Refusal('The password for "protect" was destroyed with the rejection. Give it again.', 'invalid');
  const given = new Map<string | undefined, SecretRef>(
    Object.entries(passwords).map(([id, password]) => [id, { password }]),
  );
  const renewed = kind.withSecrets(request, {
    passwords: named.passwords.map((ref, index) => given.get(named.documentIds[index]) ?? ref),
    protect: protect ? { password: protect } : named.protect,
  });
  // A deadline that has passed would only reject the job again.
  const { deadline } = request;
  return typeof deadline === 'string' && Date.parse(deadline) <= now ? { ...renewed, deadline: undefined } : renewed;
}
