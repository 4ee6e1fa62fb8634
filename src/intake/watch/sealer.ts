import { secretSources } from '../../adapters/secrets/sources.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import type { ErrorClass } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import type { SealInput, Source, Sources } from '../files/sources.ts';
import type { Skipped } from '../files/types.ts';
import type { JobResult } from '../run/options.ts';
import { seal } from '../seal.ts';
import type { Selection } from '../seal-documents.ts';
import type { SealOptions } from '../seal-options.ts';

export type Listing = Pick<Sources, 'sources' | 'senderRows'>;
export const NOTHING: Listing = { sources: [], senderRows: [] };

interface Batch {
  unpack?: boolean | undefined;
  /** Called between the reading of a document and its job. If it throws, the batch ends. */
  onRead?(source: Source): void;
}

/** What a watch, or a run that reads mailboxes, makes its batches with. */
export interface Sealer {
  context: Context;
  options: SealOptions;
  signal: AbortSignal;
  skip(skipped: Skipped): void;
  /** Seals some of a listing's sources as one batch, and gives the failures of each that had any. */
  seal(listing: Listing, chosen: Source[], more?: Batch): Promise<Map<Source, ErrorClass[]>>;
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
  async function sealNow(listing: Listing, chosen: Source[], { unpack = options.unpack, onRead }: Batch) {
    const paths = new Set(chosen.map(({ path }) => path));
    const sourceOf = sourceFinder(chosen);
    const onStart = (total: number, batchId: string) => void (total > 0 && options.onStart?.(total, batchId));
    const own = { unpack, allowEmpty: true, report: undefined, onSkip: skip, onResult, onStart };
    const selection: Selection = {
      found: { ...listing, skipped: [] },
      only: (path) => paths.has(path),
      onRead(file) {
        const source = sourceOf(file);
        if (source) onRead?.(source);
      },
    };
    const failures = new Map<Source, ErrorClass[]>();
    for (const { file, errorClass } of await seal(context, inputs, { ...options, ...own }, selection)) {
      const source = errorClass && sourceOf(file);
      if (source) failures.set(source, [...new Set([...(failures.get(source) ?? []), errorClass])]);
    }
    return failures;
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

/** Finds a document's source. A member's `file` is its container's, followed by its path in that. */
function sourceFinder(sources: Source[]): (file: string) => Source | undefined {
  const byFile = new Map(sources.map((source) => [source.file, source]));
  return (file) => {
    let outer = file;
    while (!byFile.has(outer) && outer.includes('/')) outer = outer.slice(0, outer.lastIndexOf('/'));
    return byFile.get(outer);
  };
}
