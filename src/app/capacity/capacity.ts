import { availableParallelism } from 'node:os';
import * as z from 'zod';
import { chooseDecryptors, type DecryptorChoice } from '../../adapters/decryptors/choose.ts';
import { type ErrorClass, UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { Refusal } from '../../core/refusal.ts';
import { count, duration, size } from '../../core/settings/amounts.ts';
import { type Caller, record } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import type { SealInput } from '../../intake/files/documents.ts';
import { type SampleOptions, sampleOf } from '../sample.ts';
import { type Bounds, boundsOf, type Figures, percentileOf } from './bounds.ts';
import { type Measurement, measureSample, timeCommits } from './measure.ts';

const givenSchema = z.object({
  /** Default: 95. */
  percentile: count(1, 100).default(95),
  documentSize: size.optional(),
  documentMemory: size.optional(),
  documentTime: duration(1).optional(),
  /** A volume that is taken as empty, in place of the work root's and of `diskBudget`. */
  disk: size.optional(),
  freePercent: count(0, 99).optional(),
  memory: size.optional(),
  cores: count(1, 4096).optional(),
  /** Signatures a minute. */
  signerQuota: count(1, 100_000_000).optional(),
  auditLatency: duration(1).optional(),
});

/** A figure that is given, with a unit as in the settings, takes the place of the measured or configured one. */
export interface CapacityOptions extends SampleOptions, z.input<typeof givenSchema> {
  decryptor?: DecryptorChoice | undefined;
}

export interface Capacity extends Bounds {
  figures: Figures;
  sample: { percentile: number; measured: number; failed: Partial<Record<ErrorClass, number>> };
}

export async function capacity(
  context: Context,
  caller: Caller,
  inputs: readonly SealInput[],
  options: CapacityOptions & { signal: AbortSignal },
): Promise<Capacity> {
  const { pool, settings } = context;
  const { signal, decryptor = 'builtin' } = options;
  const { percentile, ...given } = parseWith(givenSchema, options, 'The figures');
  if (inputs.length === 0 && given.documentSize === undefined)
    throw new UsageError('There is nothing to measure. Name a sample of PDFs, or give --document-size.');
  const { chosen } = await chooseDecryptors(pool, decryptor, settings.outputFormat);
  const sample = inputs.length > 0 ? await sampleOf(context, inputs, options) : [];
  const { measured, failed } = await measureSample(chosen, sample, signal);
  if (sample.length > 0 && measured.length === 0)
    throw new Refusal(
      `No document of the sample opened (${Object.keys(failed).join(', ')}). Check the files and passwords.`,
    );

  const upper = (name: keyof Measurement) =>
    percentileOf(
      measured.map((each) => each[name]),
      percentile,
    );
  const documentSize = given.documentSize ?? upper('size') ?? 0;
  const figures: Figures = {
    documentSize,
    documentMemory: given.documentMemory ?? upper('memory') ?? chosen.memoryFor(documentSize),
    documentTime: given.documentTime ?? upper('time') ?? null,
    ...diskOf(context, given.disk),
    freePercent: given.freePercent ?? settings.diskFreePercent,
    memory: given.memory ?? settings.memoryBudget,
    cores: given.cores ?? Math.min(settings.threads, availableParallelism()),
    signerQuota: given.signerQuota ?? null,
    auditLatency: given.auditLatency ?? percentileOf(await timeCommits(context, caller, signal), percentile) ?? 0,
    plaintextWindow: settings.plaintextWindow,
  };
  const bounds = boundsOf(figures);
  const reasonCode = `${bounds.lowest}:${bounds.documents}`;
  await record(context, caller, { action: 'capacity_measured', reasonCode });
  return { ...bounds, figures, sample: { percentile, measured: measured.length, failed } };
}

function diskOf({ settings, root }: Context, given: number | undefined): Pick<Figures, 'disk' | 'diskBudget'> {
  if (given !== undefined) return { disk: { capacity: given, available: given }, diskBudget: null };
  if (!settings.allowDiskWorkspace) return { disk: null, diskBudget: null };
  root.prepare();
  return { disk: root.volume(), diskBudget: settings.diskBudget ?? null };
}
