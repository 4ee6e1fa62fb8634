import { secretSources } from '../../adapters/secrets/sources.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import type { ErrorClass } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import type { SealInput, Source, Sources } from '../files/sources.ts';
import type { Skipped } from '../files/types.ts';
import type { JobResult } from '../run/options.ts';
import { seal } from '../seal.ts';
import type { SealOptions } from '../seal-options.ts';

export type Listing = Pick<Sources, 'sources' | 'senderRows'>;
export const NOTHING: Listing = { sources: [], senderRows: [] };

/** What a watch, or a run that reads mailboxes, makes its batches with. */
export interface Sealer {
  context: Context;
  options: SealOptions;
  signal: AbortSignal;
  skip(skipped: Skipped): void;
  /** Seals some of a listing's sources as one batch, and gives the failures of each that had any. */
  seal(listing: Listing, chosen: Source[], more?: SealOptions): Promise<Map<Source, ErrorClass[]>>;
}

/** `record` is given each result and each skipped file, before the caller is. */
export async function openSealer(
  context: Context,
  inputs: readonly SealInput[],
  given: SealOptions & { signal: AbortSignal },
  record: (line: JobResult | Skipped) => void,
): Promise<Sealer> {
  const options = await withPipeRead(given);
  const { signal } = given;
  function skip(skipped: Skipped): void {
    record(skipped);
    if (options.onSkip) options.onSkip(skipped);
    else options.onNotice?.(`${skipped.file} was skipped. ${skipped.reason}`);
  }
  function onResult(result: JobResult): void {
    record(result);
    options.onResult?.(result);
  }
  async function sealNow(listing: Listing, chosen: Source[], more: SealOptions) {
    const paths = new Set(chosen.map(({ path }) => path));
    const selection = { found: { ...listing, skipped: [] }, only: (path: string) => paths.has(path) };
    const onStart = (total: number, batchId: string) => void (total > 0 && options.onStart?.(total, batchId));
    const own = { allowEmpty: true, report: undefined, onSkip: skip, onResult, onStart };
    return failuresOf(chosen, await seal(context, inputs, { ...options, ...more, ...own }, selection));
  }
  /** One batch runs at a time, so that `execConcurrency` holds. */
  let turn: Promise<unknown> = Promise.resolve();
  return {
    context,
    options,
    signal,
    skip,
    seal(listing, chosen, more = {}) {
      const batch = turn.then(() => sealNow(listing, chosen, more));
      turn = batch.then(
        () => {},
        () => {},
      );
      return batch;
    },
  };
}

/** Each batch reads the password file anew, and a pipe can be read only once. */
async function withPipeRead(options: SealOptions & { signal: AbortSignal }): Promise<SealOptions> {
  const { passwordFile, passwords = [], signal } = options;
  if (passwordFile === undefined || statIfThere(passwordFile)?.isFile()) return options;
  const piped = await secretSources({ passwordFile })[0]?.fetch({ file: '', signal });
  return { ...options, passwordFile: undefined, passwords: [...passwords, ...(piped?.passwords ?? [])] };
}

/** A member's `file` is its container's, followed by its path in that. */
function failuresOf(sources: Source[], results: JobResult[]): Map<Source, ErrorClass[]> {
  const byFile = new Map(sources.map((source) => [source.file, source]));
  const failures = new Map<Source, ErrorClass[]>();
  for (const { file, errorClass } of results) {
    if (errorClass === null) continue;
    let outer = file;
    while (!byFile.has(outer) && outer.includes('/')) outer = outer.slice(0, outer.lastIndexOf('/'));
    const source = byFile.get(outer);
    if (source) failures.set(source, [...new Set([...(failures.get(source) ?? []), errorClass])]);
  }
  return failures;
}
