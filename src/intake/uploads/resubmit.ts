import type { Job } from '../../adapters/database/schema.ts';
import { Refusal } from '../../core/refusal.ts';
import { checkBacklog } from '../../engine/admission.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { classKeyOf } from '../../engine/details.ts';
import { jobsWithKeys } from '../../engine/queries/jobs.ts';
import { Intake } from '../../engine/upload.ts';
import { type Request, requestOf } from './request.ts';
import { type Admitted, submit } from './submit.ts';

interface NewPasswords {
  password?: string | undefined;
  passwords?: Record<string, string> | undefined;
  protect?: string | undefined;
}

/** Makes a new job of a rejected one's uploads. Asked twice, it gives the same one. */
export async function resubmit(
  context: Context,
  caller: Caller,
  job: Job,
  given: NewPasswords,
  ownUrl?: string,
): Promise<Admitted> {
  const { store, vault, keyring } = context;
  if (job.state !== 'rejected' || job.heldKey !== null) {
    throw new Refusal(
      `Only a job that was rejected without a signature can be resubmitted. Job ${job.id} is ${job.state}.`,
    );
  }
  const successor = (await store.read((db) => jobsWithKeys(db, [job.keyDigest]))).find(
    ({ previousJobId }) => previousJobId === job.id,
  );
  if (successor) return { job: successor, outcome: 'replayed', warnings: [] };
  const stored = requestOf(context, job);
  if (!stored) throw new Refusal(`The service does not hold the inputs of job ${job.id}. Submit them again.`, 'gone');
  await checkBacklog(context, caller.tenant);

  const request = withPasswords(stored, given, context.clock.now());
  const key = classKeyOf(keyring, job, 'workingKey').bytes;
  const intake = new Intake(context, caller.tenant);
  try {
    const inputs = [];
    for (const input of stored.inputs) inputs.push(await intake.take(vault.read(key, input)));
    const passwords = given.password === undefined ? [] : [given.password];
    return await submit(context, caller, { request, intake, inputs, passwords }, { resubmit: true, ownUrl });
  } catch (error) {
    await intake.discard();
    throw error;
  }
}

function withPasswords(request: Request, { passwords = {}, protect }: NewPasswords, now: number): Request {
  const ids = request.kind === 'packet' ? request.packet.documents.map(({ id }) => id) : [];
  const stray = Object.keys(passwords).find((id) => !ids.includes(id));
  if (stray !== undefined)
    throw new Refusal(`The job has no document "${stray}". Correct the id, or give "password".`, 'invalid');
  // A deadline that has passed would only reject the job again.
  const renewed = (deadline: string | number | undefined) =>
    typeof deadline === 'string' && Date.parse(deadline) <= now ? undefined : deadline;
  if (request.kind === 'seal')
    return { kind: 'seal', seal: { ...request.seal, deadline: renewed(request.seal.deadline) } };
  const { packet } = request;
  if (typeof packet.protect === 'object' && protect === undefined) {
    throw new Refusal('The password for "protect" was destroyed with the rejection. Give it again.', 'invalid');
  }
  const documents = packet.documents.map((document) =>
    Object.hasOwn(passwords, document.id)
      ? { ...document, password: { password: passwords[document.id] ?? '' } }
      : document,
  );
  return {
    kind: 'packet',
    packet: {
      ...packet,
      documents,
      deadline: renewed(packet.deadline),
      protect: protect ? { password: protect } : packet.protect,
    },
  };
}
