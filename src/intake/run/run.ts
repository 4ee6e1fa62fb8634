import { accessSync, constants, mkdirSync } from 'node:fs';
import { v7 as uuid } from 'uuid';
import type { Job } from '../../adapters/database/schema.ts';
import { openSources } from '../../adapters/secrets/keys.ts';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import { canonicalPath, isWithin } from '../../adapters/system/files.ts';
import type { Input } from '../../adapters/threads/input.ts';
import { sleep } from '../../core/clock.ts';
import { codeOf, type Failure, isOutage, messageOf, UsageError } from '../../core/errors.ts';
import type { AttemptEnd } from '../../engine/attempt.ts';
import type { Context } from '../../engine/context.ts';
import type { LocalSubmission } from '../../engine/prepare.ts';
import type { Signed } from '../../engine/queries/signatures.ts';
import type { Outputs } from '../../engine/signing/outputs.ts';
import type { JobResult, RunOptions } from './options.ts';

/** One call of `seal` or `packet`, with its options checked. */
export interface Run {
  context: Context;
  options: RunOptions;
  secrets: SecretSource[];
  /** Canonical paths. */
  out: string | undefined;
  evidence: string | undefined;
  signal: AbortSignal;
  batchId: string;
  startedAt: number;
  /** The jobs whose signature this run committed. */
  signedHere: Set<string>;
  /** Tells the caller, once. */
  notice(text: string): void;
}

/** What a run is to do. */
export interface BatchPlan {
  /** Each waits for those before it to be accepted and tried. A task is made only then, since it outweighs its document. */
  parts: (() => Task)[][];
  concurrency: number;
  hasProgram: boolean;
  usesVault: boolean;
}

/** One document or packet, and how to work on its job. */
export interface Task {
  /** As the user would write it. */
  file: string;
  /** Its name in `--evidence`. */
  name: string;
  /** Its name in the batch, if that is not `name` with the file's extension. */
  label?: string;
  /** Adds to its result what only its intake knows. */
  describe?(result: JobResult, item: Item): JobResult;
  /** Says how it would fail now, where that can be told without a job. */
  probe?(): Promise<Failure | undefined>;
  /** Reads the files. */
  examine(): Promise<LocalSubmission>;
  /** Set if its original is to be kept: lends `use` that, as an attempt would get it. */
  withOriginal?: (<T>(item: Item, use: (input: Input) => Promise<T>) => Promise<T>) | undefined;
  attempt(item: Item): Promise<AttemptEnd>;
  /** Starts on whatever this run was asked for and the delivered job's own attempt did not give it, if anything. */
  reproduce(item: Item): Promise<AttemptEnd> | undefined;
}

/** A task on its way through a run. */
export interface Item {
  task: Task;
  /** In the run's batch. */
  position: number;
  job: Job;
  /** Set if the job holds this task's key but other content. */
  conflict?: { inputSha256: string | null };
  /** What went wrong for this task, where the job's record does not say. */
  failure?: Failure | undefined;
  /** Whether this task, with its own paths and passwords, has had its turn at the job. */
  tried?: boolean;
  /** The job for which its original has been dealt with. */
  keptFor?: string;
  /** Whether an earlier run rejected this input. */
  failedBefore?: boolean;
  exported?: boolean;
  programRan?: boolean;
  /** Kept from the commit to the report, to spare reading them. */
  signed?: Signed | undefined;
  outputs?: Outputs | undefined;
  /** When to look at it again. */
  wakeAt: number;
  reproductions?: { attempt: number; unknownFailures: number; since: number };
}

export async function startRun(context: Context, options: RunOptions, signal: AbortSignal): Promise<Run> {
  const configured = context.secrets.keysOf(context.settings.tenant);
  await configured.keys();
  const secrets = [...(await openSources({ ...options, signal })), configured];
  if (options.out === '' || options.evidence === '')
    throw new UsageError('--out and --evidence need the name of a folder.');
  const [out, evidence] = [options.out, options.evidence].map((path) => path && canonicalPath(path));
  if (out !== undefined && isWithin(context.root.path, out)) {
    throw new UsageError('--out is inside the work root, which is for temporary files. Name another folder.');
  }
  const noticed = new Set<string>();
  const notice = (text: string) => {
    if (!noticed.has(text)) options.onNotice?.(text);
    noticed.add(text);
  };
  return {
    context,
    options,
    secrets,
    out,
    evidence,
    signal,
    batchId: uuid(),
    startedAt: context.clock.now(),
    signedHere: new Set(),
    notice,
  };
}

export function prepareFolder(path: string | undefined, option: string, mode: number): void {
  if (path === undefined) return;
  try {
    mkdirSync(path, { recursive: true, mode });
    accessSync(path, constants.W_OK);
  } catch (error) {
    throw new UsageError(`${option}: cannot write to the folder ${path} (${codeOf(error)}).`, { cause: error });
  }
}

const OUTAGE_POLL = 1000;

/** Repeats `work` while the database is down, for as long as a job's deadline lasts. */
export async function retryOutages<T>(
  { context: { clock, settings }, signal, notice }: Run,
  work: (isAgain: boolean) => Promise<T>,
): Promise<T> {
  const until = clock.now() + settings.deadline;
  for (let isAgain = false; ; isAgain = true) {
    try {
      return await work(isAgain);
    } catch (error) {
      if (!isOutage(error) || clock.now() > until) throw error;
      notice(`${messageOf(error)} Retrying.`);
      await sleep(clock, OUTAGE_POLL, signal);
      signal.throwIfAborted();
    }
  }
}
