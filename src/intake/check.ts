import { withPasswords } from '../adapters/secrets/borrow.ts';
import { classify, type ErrorClass, isOutage, JobError } from '../core/errors.ts';
import type { Context } from '../engine/context.ts';
import { decryptDetails, decryptSpec } from '../engine/details.ts';
import { type Candidate, prepareJobs } from '../engine/prepare.ts';
import { jobsWithKeys } from '../engine/queries/jobs.ts';
import { findConflict, isOpenToInputs } from '../engine/submit.ts';
import { filesFor } from '../features/delivery/recipients.ts';
import { packetKind } from '../kinds/packet/kind.ts';
import { type Previewed, withPreview } from '../kinds/packet/preview.ts';
import type { PacketSpec } from '../kinds/packet/resolve.ts';
import { jobInputsOf, type Planned } from './planned.ts';

/** What a run would make of a packet. It would succeed if `errorClass` is null. */
export interface Verdict {
  /** The job that has signed it already, if any. */
  jobId: string | null;
  errorClass: ErrorClass | null;
  reason: string | null;
  /** Whether it is signed already. */
  replayed: boolean;
  /** Those who would be sent it. */
  recipients: string[];
  warnings: string[];
}

export const NO_VERDICT = {
  jobId: null,
  errorClass: null,
  reason: null,
  replayed: false,
  recipients: [],
  warnings: [],
};

interface Check {
  tenant: string;
  baseUrl?: string | undefined;
  signal: AbortSignal;
  /** Is lent the watermarked files. */
  onPreview?(files: Previewed['files']): unknown;
}

const MiB = 2 ** 20;
const GROWTH = 8;

/** Takes a packet as far as its signature, with the checks of a real run. Nothing is signed, stored or sent. */
export async function checkPacket(context: Context, planned: Planned, check: Check): Promise<Verdict> {
  const { tenant, baseUrl, signal } = check;
  try {
    const examined = await planned.examine();
    const submission = { kind: packetKind, path: planned.path, ...examined };
    const [candidate] = (await prepareJobs(context, tenant, [submission], baseUrl)) as [Candidate];
    if (candidate.failure) return { ...NO_VERDICT, ...candidate.failure };
    const signed = await findSigned(context, candidate, planned.path);
    const { packet, template, signature, recipients } = decryptSpec(context.keyring, candidate.job) as PacketSpec;
    if (planned.protection) await withPasswords([planned.protection], { file: '', signal }, async () => {});

    const [inputs, isProtected] = [jobInputsOf(planned, examined), planned.protection !== undefined];
    const preview = { packet, template: template?.digest, isProtected, signature, inputs, signal };
    const warnings = await withGrowingRoom(context, candidate.job.inputSize, (room) =>
      withPreview(context, { ...preview, ...room }, async ({ files, warnings }) => {
        for (const recipient of recipients) filesFor(recipient, files);
        await check.onPreview?.(files);
        return warnings;
      }),
    );
    return {
      ...NO_VERDICT,
      ...(signed ? { jobId: signed, replayed: true } : { recipients: recipients.map(({ address }) => address) }),
      warnings: [...candidate.warnings, ...warnings],
    };
  } catch (error) {
    if (!(error instanceof JobError) || isOutage(error) || signal.aborted) throw error;
    return { ...NO_VERDICT, ...classify(error) };
  }
}

/** The id of the job that has signed this packet. Throws if its key belongs to another. */
async function findSigned(context: Context, candidate: Candidate, path: string): Promise<string | undefined> {
  const holder = (await context.store.read((db) => jobsWithKeys(db, [candidate.job.keyDigest]))).at(-1);
  if (!holder || !(holder.heldKey || holder.withdrawnAt)) return undefined;
  const conflict = findConflict(context, candidate, holder);
  const isOutdated = path !== '' && isOpenToInputs(holder) && decryptDetails(context.keyring, holder).path === path;
  if (conflict && !isOutdated) throw new JobError('key_conflict', conflict);
  return holder.resultSha256 === null ? undefined : holder.id;
}

/** A preview's memory is set aside, and zeroed, whole. So it starts with what most need, and grows to a job's limits. */
async function withGrowingRoom<T>(
  { settings: { maxPacketPages, maxPacketSize, memoryBudget } }: Context,
  inputSize: number,
  preview: (room: Pick<Parameters<typeof withPreview>[1], 'limits' | 'memoryBytes'>) => Promise<T>,
): Promise<T> {
  for (let size = 2 * inputSize + 2 * MiB; ; size *= GROWTH) {
    const memoryBytes = Math.min(2 * size + 16 * MiB, memoryBudget);
    const limits = { maxPacketPages, maxPacketSize: Math.min(size, maxPacketSize), isPreview: size < maxPacketSize };
    try {
      return await preview({ limits, memoryBytes });
    } catch (error) {
      const { errorClass } = classify(error);
      if (errorClass === 'memory_raised' && memoryBytes === memoryBudget) {
        throw new JobError('limit_exceeded', 'The packet needs more memory than the budget. Raise memoryBudget.', {
          cause: error,
        });
      }
      if (errorClass !== 'memory_raised' && !(errorClass === 'limit_exceeded' && limits.isPreview)) throw error;
    }
  }
}
