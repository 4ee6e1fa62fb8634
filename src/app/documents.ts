import type { Readable } from 'node:stream';
import { recordAction } from '../adapters/database/events.ts';
import type { Job } from '../adapters/database/schema.ts';
import type { Original } from '../core/api/resources.ts';
import { Refusal } from '../core/refusal.ts';
import { authorOf, type Caller } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { signsPdfs } from '../engine/details.ts';
import { listOriginals, readOriginal, type StoredOriginal } from '../engine/originals.ts';
import { isDeleted } from '../engine/queries/jobs.ts';
import { findSigned } from '../engine/sign-once.ts';
import { typeOfOriginal } from '../features/audit/bundle/names.ts';
import { type Download, downloadOf, openRecorded, releasedOutputs } from '../features/delivery/documents.ts';
import { type Recovery, recoverResult } from '../kinds/seal/recover.ts';

// A job's originals, and the result of a seal that kept none. `reasonCode` names the grant that allows the read.

export async function describeOriginals(context: Context, job: Job): Promise<Original[]> {
  return (await listOriginals(context, job)).map(({ objectId: _, ...original }) => original);
}

async function findKept(context: Context, job: Job, id?: string): Promise<StoredOriginal & { objectId: string }> {
  const all = await listOriginals(context, job);
  if (id === undefined && all.length > 1)
    throw new Refusal(
      `Job ${job.id} has several originals. Name one of: ${all.map((one) => one.id).join(', ')}.`,
      'invalid',
    );
  const original = all.find((one) => id === undefined || one.id === id);
  if (original?.objectId) return { ...original, objectId: original.objectId };
  if (isDeleted(job, 'inputs')) throw new Refusal(`The inputs of job ${job.id} have been deleted.`, 'gone');
  if (!original) throw new Refusal('The job has no original of that name.', 'not_found');
  const advice = job.kind === 'seal' ? ' Seal the file again with --keep-original.' : '';
  throw new Refusal(`Job ${job.id} was made from a local file, which was not kept.${advice}`);
}

export async function downloadOriginal(
  context: Context,
  caller: Caller,
  job: Job,
  id: string | undefined,
  reasonCode?: string,
): Promise<Download> {
  const original = await findKept(context, job, id);
  const { sha256, size } = original;
  const signed = await findSigned(context, job);
  const auditAction = { action: 'original_downloaded', subject: sha256, reasonCode } as const;
  return {
    ...typeOfOriginal(job, original, signed && JSON.parse(signed.statement)),
    sha256,
    size,
    open: (start, end) =>
      openRecorded(context, caller, job, auditAction, readOriginal(context, job, original, start, end)),
  };
}

/** A seal's result: the PDF that it kept, or else one derived from its original. The caller must end `chunks`. */
export async function openResult(
  context: Context,
  caller: Caller,
  job: Job,
  recovery: Recovery,
  reasonCode?: string,
): Promise<{ sha256: string; size: number; chunks: Readable }> {
  if (job.kind !== 'seal') throw new Refusal(`Job ${job.id} is a packet. Download its PDFs by name, or its bundle.`);
  if (signsPdfs(job)) {
    const outputs = await releasedOutputs(context, job);
    const { sha256, size, open } = downloadOf(context, caller, job, outputs, outputs.files[0], reasonCode);
    return { sha256, size, chunks: await open(0, size) };
  }
  if (job.state !== 'delivered') throw new Refusal(`Job ${job.id} is ${job.state}, and has no result.`);
  if (isDeleted(job, 'artifacts')) throw new Refusal(`The documents of job ${job.id} have been deleted.`, 'gone');
  const result = await recoverResult(context, job, await findKept(context, job), recovery);
  const auditAction = { action: 'result_recovered', subject: result.sha256, reasonCode } as const;
  try {
    await context.store.write(async (tx) => recordAction(tx, job, auditAction, authorOf(context, caller)), {
      locks: [job],
    });
  } catch (error) {
    result.chunks.destroy();
    throw error;
  }
  return result;
}
