import { randomUUID } from 'node:crypto';
import { accessSync, constants, lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { addAbortSignal } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Job } from '../adapters/database/schema.ts';
import { openSources } from '../adapters/secrets/keys.ts';
import type { PasswordOptions } from '../adapters/secrets/sources.ts';
import { canonicalPath, isWithin } from '../adapters/system/files.ts';
import { type Workspace, withWorkspace } from '../adapters/workspace/workspace.ts';
import type { Abortable } from '../core/abort.ts';
import { CodedError, codeOf, JobError, UsageError } from '../core/errors.ts';
import { assertRan, runAttempt } from '../engine/attempt.ts';
import { getBatch } from '../engine/batches.ts';
import type { Caller } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { type JobRef, lookUpJob } from '../engine/lookup.ts';
import { findDeliveredItem } from '../engine/queries/batches.ts';
import { resolveSecret } from '../engine/request.ts';
import { type ArchiveSummary, openArchive } from '../features/audit/archive/write.ts';
import type { BundleSummary } from '../features/audit/bundle/contents.ts';
import { type BundleRef, selectJobs } from '../features/audit/bundle/select.ts';
import { openBundle } from '../features/audit/bundle/write.ts';
import { recordExport } from '../features/retention/exports.ts';
import type { Recovery } from '../kinds/seal/recover.ts';
import { downloadOriginal, openResult } from './documents.ts';

/** The path of a new file, which only its owner can read, or a stream, which stays open. */
export type Target = string | Writable;

export interface OriginalOptions extends Abortable {
  /** Of a packet: the id of one of its documents. */
  document?: string | undefined;
}

export interface ResultOptions extends PasswordOptions, Abortable, Pick<Recovery, 'decryptor'> {
  /** The name of a configured secret that holds the password. */
  secret?: string | undefined;
}

/** What reading from the vault holds at a time. */
const MEMORY = 2 ** 20;

export async function saveOriginal(
  context: Context,
  caller: Caller,
  ref: JobRef,
  given: Target,
  { document, signal = new AbortController().signal }: OriginalOptions,
) {
  const to = checkTarget(context, given);
  const job = await lookUpJob(context, caller, ref);
  const { sha256, size, open } = await downloadOriginal(context, caller, job, document);
  await save(context, [job], await open(0, size), to, signal);
  return { jobId: job.id, sha256, size };
}

export async function saveResult(context: Context, caller: Caller, ref: JobRef, given: Target, options: ResultOptions) {
  const { secret, decryptor, signal = new AbortController().signal } = options;
  const to = checkTarget(context, given);
  const secrets = [...(await openSources(options)), ...(secret ? [resolveSecret(context, secret, '--secret')] : [])];
  const job = await lookUpJob(context, caller, ref);
  const { sha256, size, chunks } = await openResult(context, caller, job, { secrets, decryptor, signal });
  try {
    if (typeof to === 'string') await recordExport(context, job, { path: to, sha256 });
    await save(context, [job], chunks, to, signal);
  } finally {
    chunks.destroy();
  }
  return { jobId: job.id, sha256, size };
}

export async function saveBundle(
  context: Context,
  caller: Caller,
  ref: BundleRef,
  given: Target,
  { signal = new AbortController().signal }: Abortable,
): Promise<BundleSummary> {
  const to = checkTarget(context, given);
  const selection = await selectJobs(context, caller, ref);
  const { chunks, summary } = await openBundle(context, caller, selection, async () => ({}));
  await save(context, selection.jobs, chunks, to, signal);
  return summary();
}

export async function saveArchive(
  context: Context,
  caller: Caller,
  id: string,
  given: Target,
  { signal = new AbortController().signal }: Abortable,
): Promise<ArchiveSummary> {
  const to = checkTarget(context, given);
  const batch = await getBatch(context, caller.tenant, id);
  const delivered = await context.store.read((db) => findDeliveredItem(db, batch.id));
  const { chunks, summary } = openArchive(context, caller, batch, async () => ({}));
  await save(context, delivered ? [delivered] : [], chunks, to, signal);
  return summary;
}

function checkTarget({ root }: Context, to: Target): Target {
  if (typeof to !== 'string') return to;
  const path = canonicalPath(to);
  let isTaken: boolean;
  try {
    accessSync(dirname(path), constants.W_OK);
    isTaken = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw new UsageError(`Cannot write ${to} (${codeOf(error)}). Name a new file in a folder that exists.`, {
      cause: error,
    });
  }
  if (isTaken) throw new UsageError(`${to} exists, and is not replaced. Name a new file.`);
  if (isWithin(root.path, path))
    throw new UsageError(`${to} is inside the work root, which is for temporary files. Name another folder.`);
  return path;
}

/**
 * A file gets its name only once it is whole. Its temporary name is on record as an attempt's, so that the next command
 * removes what a kill left. Only a delivered job can have such an attempt.
 */
async function save(context: Context, jobs: Job[], chunks: Readable, to: Target, signal: AbortSignal): Promise<void> {
  if (typeof to !== 'string') return pipeline(chunks, to, { end: false, signal });
  const tempPaths = { directory: null, tempFile: join(dirname(to), `.chancery-${randomUUID()}.tmp`) };
  const write = (workspace: Workspace, until: AbortSignal) =>
    workspace.publish(to, addAbortSignal(until, chunks)).catch((error) => {
      until.throwIfAborted();
      if (error instanceof JobError) throw error;
      const reason = error instanceof CodedError ? error.message : `The file could not be written (${codeOf(error)}).`;
      throw new JobError('export_failed', reason, { cause: error });
    });
  // An error before the first read is thrown by that read.
  chunks.on('error', () => {});
  const job = jobs.find(({ state }) => state === 'delivered');
  try {
    if (job) {
      const plan = { tempPaths, memoryBytes: MEMORY, diskBytes: 0, copyBytes: 0, makesObject: false, signal };
      const attempt = () => runAttempt(context, job, plan, ({ signal }, workspace) => write(workspace, signal));
      return assertRan(await context.worker.withHeartbeat(attempt));
    }
    const { failed, purgeError } = await withWorkspace(tempPaths, 0, (workspace) => write(workspace, signal));
    if (purgeError) throw new JobError('cleanup_failed', `${tempPaths.tempFile} could not be removed. Remove it.`);
    if (failed) throw failed.error;
  } finally {
    chunks.destroy();
  }
}
