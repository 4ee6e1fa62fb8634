import { resolve } from 'node:path';
import { canonicalPath, statIfThere } from '../adapters/system/files.ts';
import { UsageError } from '../core/errors.ts';
import { type Document, documentsIn, findSources, type SealInput, type Unpacking } from './files/documents.ts';
import { listSecrets } from './files/reading.ts';
import type { Search, Source, Sources } from './files/sources.ts';
import { isContainer, type Skipped } from './files/types.ts';
import type { Run } from './run/run.ts';
import type { SealOptions } from './seal-options.ts';

/** Restricts a run to some of the files that its inputs name, by their absolute paths. */
export interface Selection {
  only?(path: string): boolean;
  /** What the inputs name, if the caller has looked already. */
  found?: Sources;
  /** Called with a document's `file` once it has been read, and before it gets a job. If it throws, the run ends. */
  onRead?(file: string): void;
}

/** How a run with these options looks for its inputs. */
export function searchOf(context: Run['context'], options: SealOptions): Search {
  const { out, evidence, report, passwordFile, unpack, sheet, allowEmpty } = options;
  const ours = [context.root.path, context.data, evidence, report, passwordFile].flatMap((path) =>
    path ? canonicalPath(path) : [],
  );
  const secretNamed = listSecrets(context.secrets, context.settings);
  return { out: out && canonicalPath(out), ours, unpack, sheet, allowEmpty, secretNamed };
}

/** The documents that a run is to seal, and the files that it passes over. The caller is told of those. */
export async function findForRun(
  { context, notice }: Run,
  inputs: readonly SealInput[],
  { only, found: known, ...options }: SealOptions & Selection,
  unpacking: Unpacking,
): Promise<{ documents: Document[]; skipped: Skipped[] }> {
  const found = known ?? (await findSources(inputs, { ...searchOf(context, options), notice }));
  const isAbsent = ({ path, rows: [row] }: Source) => options.allowEmpty && !known && row?.file && !statIfThere(path);
  const absent = new Set(found.sources.filter(isAbsent));
  const present = { ...found, sources: found.sources.filter((source) => !absent.has(source)) };
  const { documents, skipped: within } = await documentsIn(present, options.unpack ? unpacking : undefined, only);
  const skipped = [
    ...found.skipped.filter(({ file }) => only?.(resolve(file)) ?? true),
    ...[...absent].map(({ file, rows: [row] }) => ({
      file,
      reason: 'It is not there.',
      id: row?.id,
      columns: row?.columns,
    })),
    ...within,
  ];
  for (const each of skipped) {
    if (options.onSkip) options.onSkip(each);
    else notice(`${each.file} was skipped. ${each.reason}`);
  }
  if (!options.unpack && documents.some(({ file }) => isContainer(file)))
    notice('Zips and mails are opened only with --unpack.');
  if (documents.length === 0 && !options.allowEmpty) {
    throw new UsageError('No PDF was found in what you named. If that is to be expected, add --allow-empty.');
  }
  return { documents, skipped };
}

/** A correction's job names the job that it corrects, so one whose original is in the same run comes in a later part. */
export function inParts(documents: Document[]): Document[][] {
  const parts: Document[][] = [];
  for (let left = documents; left.length > 0; ) {
    const waiting = new Set(left.map(({ id }) => id));
    const isReady = ({ id, supersedes }: Document) =>
      supersedes === undefined || supersedes === id || !waiting.has(supersedes);
    const ready = left.filter(isReady);
    parts.push(ready.length > 0 ? ready : left);
    left = ready.length > 0 ? left.filter((document) => !isReady(document)) : [];
  }
  return parts;
}
