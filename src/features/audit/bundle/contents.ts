import * as z from 'zod';

// The layout of a bundle. docs/formats.md describes it.

export const SUMS = 'SHA256SUMS';
export const SIGNATURE = 'SHA256SUMS.sig';
export const CONTENTS = 'bundle.json';
export const MOST_JOBS = 5000;
export const MOST_MEMBERS = 50_000;
/** Of a member that is no document. A document may have only the size that the signed contents give it. */
export const LARGEST_RECORD = 64 * 2 ** 20;

const document = z.object({
  name: z.string(),
  sha256: z.string(),
  size: z.number().nullable(),
  /** Its path in the zip, if it is there. */
  member: z.string().nullable(),
  state: z.enum(['included', 'not_kept', 'deleted', 'withheld', 'not_released']),
});

const job = z.object({
  id: z.string(),
  folder: z.string(),
  /** The key, reference and file that it is known by. Null once they have been deleted. */
  name: z.string().nullable(),
  kind: z.string(),
  state: z.string(),
  acceptedAt: z.string(),
  supersedes: z.string().nullable(),
  supersededBy: z.string().nullable(),
  withdrawnAt: z.string().nullable(),
  evidence: z.enum(['included', 'expired', 'not_signed']),
  originals: z.array(document),
  results: z.array(document),
});

export const contentsSchema = z.object({
  schemaVersion: z.literal(1),
  /** The subject, or the name of the job that was asked for. */
  name: z.string(),
  tenant: z.string(),
  createdAt: z.string(),
  jobs: z.array(job).min(1),
});

export type BundledDocument = z.infer<typeof document>;
export type BundledJob = z.infer<typeof job>;
export type BundleSummary = z.infer<typeof contentsSchema>;

const ABSENCES = {
  not_kept: 'was not kept',
  deleted: 'has been deleted',
  withheld: 'is withheld from the role that asked',
  not_released: 'is not released yet',
};

/** All that a reader should be told of a job besides that it verifies. */
export function remarksOn({ state, withdrawnAt, supersedes, supersededBy, evidence, ...job }: BundledJob): string[] {
  function absent(noun: string, documents: BundledDocument[]): string[] {
    const states = new Set(documents.flatMap(({ state }) => (state === 'included' ? [] : state)));
    return [...states].map((state) => `${documents.length > 1 ? 'Each' : 'Its'} ${noun} ${ABSENCES[state]}.`);
  }
  return [
    withdrawnAt && `It was WITHDRAWN on ${withdrawnAt.slice(0, 10)}.`,
    supersededBy && `Job ${supersededBy} supersedes it.`,
    supersedes && `It corrects job ${supersedes}.`,
    evidence === 'not_signed' && `It is ${state}, and has no signature.`,
    evidence === 'expired' && 'Its evidence has expired.',
    ...absent('original', job.originals),
    ...absent('result', job.results),
  ].filter((remark) => typeof remark === 'string');
}
