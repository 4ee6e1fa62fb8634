import { accessSync, constants, mkdirSync } from 'node:fs';
import { chooseEngines, type Engines } from '../../decryptors/choose.ts';
import { type Document, findDocuments, type SealInput } from '../../inputs/documents.ts';
import { codeOf, type Failure, UsageError } from '../../lifecycle/errors.ts';
import { type SecretSource, secretSources } from '../../secrets/sources.ts';
import type { Job } from '../../store/schema.ts';
import type { Signed } from '../../store/signatures.ts';
import { canonicalPath, isWithin } from '../../system/files.ts';
import type { Context } from '../context.ts';
import type { SealOptions } from './options.ts';

/** One call of `seal`, with its options checked. */
export interface Run {
  context: Context;
  options: SealOptions;
  documents: Document[];
  secrets: SecretSource[];
  engines: Engines;
  onDisk: boolean;
  hasProgram: boolean;
  /** Canonical paths. */
  out: string | undefined;
  evidence: string | undefined;
  signal: AbortSignal;
  /** The jobs whose signature this run committed. */
  signedHere: Set<string>;
  /** Tells the caller, once. */
  notice(text: string): void;
}

/** One document on its way through a run. */
export interface Item {
  document: Document;
  job: Job;
  /** Set if this run found the file to be the job's input. */
  stamp?: string | undefined;
  /** Set if the job holds this document's id but other content. */
  conflict?: { inputSha256: string };
  /** What went wrong for this document, where the job's record does not say. */
  failure?: Failure | undefined;
  /** Whether this document, with its own path and passwords, has had its turn at the job. */
  tried?: boolean;
  exported?: boolean;
  programRan?: boolean;
  signed?: Signed | undefined;
  /** When to look at it again. */
  wakeAt: number;
  reproductions?: { attempt: number; unknownFailures: number; since: number };
}

/** Refuses whatever is wrong with the call, before any job is accepted. */
export async function prepareRun(
  context: Context,
  inputs: readonly SealInput[],
  options: SealOptions,
  signal: AbortSignal,
): Promise<Run> {
  const hasProgram = options.exec !== undefined || options.onPlaintext !== undefined;
  if (options.exec?.trim() === '') throw new UsageError('--exec was given an empty command.');
  if (options.rerunExec && !hasProgram) throw new UsageError('--rerun-exec needs --exec.');
  const onDisk = needsDisk(context, options);
  const secrets = secretSources(options);
  const engines = await chooseEngines(context.pool, options.decryptor ?? 'builtin', context.settings.outputFormat);
  const [out, evidence] = [options.out, options.evidence].map((path) =>
    path === undefined ? path : canonicalPath(path),
  );
  if (options.out === '' || options.evidence === '')
    throw new UsageError('--out and --evidence need the name of a folder.');
  if (out !== undefined && isWithin(context.root.path, out)) {
    throw new UsageError('--out is inside the work root, which is for temporary files. Name another folder.');
  }
  const noticed = new Set<string>();
  const notice = (text: string) => {
    if (!noticed.has(text)) options.onNotice?.(text);
    noticed.add(text);
  };
  const documents = findDocuments(inputs, {
    out,
    workRoot: context.root.path,
    named: (out ?? evidence) !== undefined,
    notice,
  });
  if (out !== undefined) prepareFolder(out, '--out', 0o700);
  if (evidence !== undefined) prepareFolder(evidence, '--evidence', 0o777);
  if (onDisk) context.root.prepare();

  return {
    context,
    options,
    documents,
    secrets,
    engines,
    onDisk,
    hasProgram,
    out,
    evidence,
    signal,
    signedHere: new Set(),
    notice,
  };
}

function needsDisk({ settings }: Context, { workspace, exec }: SealOptions): boolean {
  if (workspace === 'memory' && exec !== undefined) {
    throw new UsageError('--exec gives the program a file, so it cannot be used with --workspace memory.');
  }
  const onDisk = workspace === 'disk' || exec !== undefined;
  if (onDisk && !settings.allowDiskWorkspace) {
    throw new UsageError(
      `${exec === undefined ? '--workspace disk' : '--exec'} needs the disk workspace, which allowDiskWorkspace forbids.`,
    );
  }
  return onDisk;
}

function prepareFolder(path: string, option: string, mode: number): void {
  try {
    mkdirSync(path, { recursive: true, mode });
    accessSync(path, constants.W_OK);
  } catch (error) {
    throw new UsageError(`${option}: cannot write to the folder ${path} (${codeOf(error)}).`);
  }
}
