import pMap from 'p-map';
import { chooseDecryptors, type DecryptorChoice } from '../adapters/decryptors/choose.ts';
import type { DecryptorDriver, DecryptRequest } from '../adapters/decryptors/driver.ts';
import { withWorkspace } from '../adapters/workspace/workspace.ts';
import { classify, type ErrorClass, JobError } from '../core/errors.ts';
import type { Meaning } from '../core/pdf/canary/meaning.ts';
import type { Origin } from '../core/pdf/canary/origin.ts';
import { exceedsBudget } from '../engine/admission.ts';
import { type Caller, record } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import type { SealInput } from '../intake/files/documents.ts';
import { type Sampled, type SampleOptions, sampleOf } from './sample.ts';

export interface CanaryOptions extends SampleOptions {
  /** Default: `builtin` and `qpdf`. */
  decryptors?: readonly [DecryptorChoice, DecryptorChoice] | undefined;
}

interface Comparison extends Origin {
  /** Of each decryptor. Null where it succeeded. */
  errorClasses: [ErrorClass | null, ErrorClass | null];
  /** The first respect in which the two differ, if they do. */
  difference: 'outcome' | keyof Meaning | null;
}

/** It holds only counts, and words from fixed lists. */
export interface Canary {
  decryptors: [string, string];
  documents: number;
  /** The documents that both opened, so that their results could be compared. */
  compared: number;
  differing: number;
  /** Those that differ come first. */
  groups: (Comparison & { documents: number })[];
}

const ASPECTS = ['pages', 'structure', 'strings', 'streams'] as const;
const SLACK = 2 ** 20;

export async function canary(
  context: Context,
  caller: Caller,
  inputs: readonly SealInput[],
  options: CanaryOptions & { signal: AbortSignal },
): Promise<Canary> {
  const { pool, settings } = context;
  const { signal, decryptors: [first, second] = ['builtin', 'qpdf'] } = options;
  const sample = await sampleOf(context, inputs, options);
  const engineOf = async (choice: DecryptorChoice) =>
    (await chooseDecryptors(pool, choice, settings.outputFormat)).chosen;
  const decryptors = [await engineOf(first), await engineOf(second)] as const;
  const comparisons = await pMap(sample, (document) => compare(context, decryptors, document, signal), {
    concurrency: settings.threads,
  });
  signal.throwIfAborted();

  const documents = comparisons.length;
  const compared = comparisons.filter(({ errorClasses }) => errorClasses.every((found) => found === null)).length;
  const differing = comparisons.filter(({ difference }) => difference !== null).length;
  const reasonCode = `documents:${documents} compared:${compared} differing:${differing}`;
  await record(context, caller, { action: 'canary_run', reasonCode });
  return { decryptors: [nameOf(first), nameOf(second)], documents, compared, differing, groups: grouped(comparisons) };
}

const nameOf = (choice: DecryptorChoice) => (typeof choice === 'string' ? choice : choice.name);

async function compare(
  context: Context,
  [first, second]: readonly [DecryptorDriver, DecryptorDriver],
  document: Sampled,
  signal: AbortSignal,
): Promise<Comparison> {
  try {
    return await document(async (input, passwords) => {
      const origin = await context.pool.run('origin', { input, passwords }, { bytes: input.size, signal });
      const read = (driver: DecryptorDriver) =>
        meaningBy(context, driver, { input, passwords, signal }).catch((error) => classify(error).errorClass);
      return { ...origin, ...verdictOn(await read(first), await read(second)) };
    });
  } catch (error) {
    const { errorClass } = classify(error);
    return { producer: 'unknown', cipher: 'unknown', ...verdictOn(errorClass, errorClass) };
  }
}

/** The plaintext is held in memory alone, under the budget that jobs are admitted by. */
async function meaningBy(
  context: Context,
  driver: DecryptorDriver,
  request: Omit<DecryptRequest, 'destination'>,
): Promise<Meaning> {
  const { input, signal } = request;
  const copyBytes = 2 * input.size + SLACK;
  const memoryBytes = driver.memoryFor(input.size) + copyBytes;
  const tooLarge = exceedsBudget(context, { memoryBytes, diskBytes: 0 });
  if (tooLarge) throw new JobError(tooLarge.errorClass, tooLarge.reason);
  const release = await context.memory.acquire(memoryBytes, signal);
  let meaning: Meaning | undefined;
  const { failed } = await withWorkspace({ directory: null, tempFile: null }, copyBytes, async ({ destination }) => {
    const { size } = await driver.decrypt({ ...request, destination });
    const { memory } = destination;
    if (!memory || size > copyBytes) throw new JobError('limit_exceeded', 'The result is too large to compare.');
    meaning = await context.pool.run('meaning', { memory, size }, { bytes: size, signal });
  });
  release();
  if (!meaning) throw failed?.error;
  return meaning;
}

function verdictOn(first: Meaning | ErrorClass, second: Meaning | ErrorClass): Omit<Comparison, keyof Origin> {
  const classOf = (outcome: Meaning | ErrorClass) => (typeof outcome === 'string' ? outcome : null);
  const errorClasses: Comparison['errorClasses'] = [classOf(first), classOf(second)];
  if (typeof first === 'string' || typeof second === 'string')
    return { errorClasses, difference: first === second ? null : 'outcome' };
  return { errorClasses, difference: ASPECTS.find((aspect) => first[aspect] !== second[aspect]) ?? null };
}

/** In an order of their own, so that no row can be matched to a file by its place. */
function grouped(comparisons: Comparison[]): Canary['groups'] {
  const groups = new Map<string, Canary['groups'][number]>();
  for (const comparison of comparisons) {
    const { producer, cipher, errorClasses, difference } = comparison;
    const key = [Number(difference === null), producer, cipher, ...errorClasses, difference].join(' ');
    groups.set(key, { ...comparison, documents: (groups.get(key)?.documents ?? 0) + 1 });
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}
