import { JobError } from '../errors.ts';

const MiB = 2 ** 20;

/** What a PDF may hold. docs/formats.md states these. */
export const LIMITS = {
  objects: 2_000_000,
  /** The highest that other readers hold. New objects are numbered on from it. */
  objectNumber: 2 ** 31 - 1,
  nesting: 500,
  /** One object, without its stream data. */
  objectBytes: 64 * MiB,
  /** One stream that has to be decoded. */
  inflatedBytes: 64 * MiB,
  /** All object and cross-reference streams of a file together. */
  totalInflatedBytes: 512 * MiB,
};

const EXCESSES: Record<keyof typeof LIMITS, string> = {
  objects: `has more than ${LIMITS.objects.toLocaleString('en')} objects`,
  objectNumber: `has an object numbered above ${LIMITS.objectNumber.toLocaleString('en')}`,
  nesting: `nests objects more than ${LIMITS.nesting} deep`,
  objectBytes: `has an object larger than ${LIMITS.objectBytes / MiB} MiB`,
  inflatedBytes: `has a stream that inflates to more than ${LIMITS.inflatedBytes / MiB} MiB`,
  totalInflatedBytes: `has object streams that inflate to more than ${LIMITS.totalInflatedBytes / MiB} MiB`,
};

export function exceeded(limit: keyof typeof LIMITS, options?: ErrorOptions): JobError {
  return new JobError(
    'limit_exceeded',
    `The PDF ${EXCESSES[limit]}. Ask the sender to split it or save it again.`,
    options,
  );
}
