import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Job } from '../../adapters/database/schema.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { codeOf, isOutage, JobError, messageOf } from '../../core/errors.ts';
import { type AttemptEnd, runAttempt } from '../../engine/attempt.ts';
import type { AttemptIO } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, deletedError } from '../../engine/details.ts';
import { jobsOfFile } from '../../engine/lookup.ts';
import { loadOutputs, type OutputFile, readArtifact } from '../../engine/signing/outputs.ts';
import { type Export, recordExport } from '../../features/retention/exports.ts';
import type { Item, Run } from './run.ts';

/** What reading from the vault holds at a time. */
const EXPORT_MEMORY = 2 ** 20;

export const tempFileIn = ({ out }: Run): string | null =>
  out === undefined ? null : join(out, `.chancery-${randomUUID()}.tmp`);

/** For an attempt at a job whose files are here. `publish` is called only if there is an `--out`. */
export function localIO(
  run: Run,
  item: Item,
  withInputs: AttemptIO['withInputs'],
  publish: NonNullable<AttemptIO['onCommit']>,
): AttemptIO {
  return {
    signal: run.signal,
    tempFile: tempFileIn(run),
    withInputs,
    async onCommit(committed) {
      run.signedHere.add(item.job.id);
      Object.assign(item, { signed: committed.signed, outputs: committed.outputs, programRan: true });
      if (run.out !== undefined) await publish(committed);
    },
  };
}

/** Where a job's PDFs go: into a folder under their own names, or, if it has only one, to a file. */
type Place = { folder: string; isOwn?: boolean } | { file: string };

/** Copies a committed job's PDFs out of the vault. */
export async function exportArtifacts(
  run: Run,
  item: Item,
  job: Job,
  workspace: Workspace,
  place: Place,
): Promise<void> {
  const { context } = run;
  item.outputs ??= await loadOutputs(context, job);
  const { outputs } = item;
  if (!outputs) throw deletedError(job);
  if ('folder' in place) await warnOfOthers(run, place.folder, outputs.files);
  for (const file of outputs.files) {
    const path = 'folder' in place ? join(place.folder, file.name) : place.file;
    const hasOwnFolder = 'folder' in place && place.isOwn;
    await exportFile(context, job, { path, sha256: file.signed?.sha256 ?? null, hasOwnFolder }, () =>
      workspace.publish(path, readArtifact(context, job, outputs, file)),
    );
  }
  item.exported = true;
}

/** A packet's folder is apt to be sent whole, so another person's papers in it are worth a word. */
async function warnOfOthers({ context, notice }: Run, folder: string, files: OutputFile[]): Promise<void> {
  for (const name of (await readdir(folder).catch(() => [])).filter((entry) => /\.pdf$/i.test(entry))) {
    const own = files.find((file) => file.name === name)?.signed;
    const found =
      own && (await context.pool.run('fingerprint', { path: join(folder, name), maxSize: own.size }).catch(() => {}));
    if (found && found.sha256 === own.sha256) continue;
    return notice(
      `${folder} holds PDFs that are not this packet's. Those with its names are replaced, and the others stay.`,
    );
  }
}

/** The same for a job that was delivered earlier, in an attempt of its own so that the temporary file is on record. */
export function reexport(run: Run, item: Item, place: Place): Promise<AttemptEnd> | undefined {
  if (run.out === undefined || item.exported) return undefined;
  const tempPaths = { directory: null, tempFile: tempFileIn(run) };
  const plan = {
    tempPaths,
    memoryBytes: EXPORT_MEMORY,
    diskBytes: 0,
    copyBytes: 0,
    makesObject: false,
    signal: run.signal,
  };
  return runAttempt(run.context, item.job, plan, ({ job }, workspace) =>
    exportArtifacts(run, item, job, workspace, place),
  );
}

/** Puts a signed result at `path` by calling `publish`. It replaces an earlier file, unless that is a sealed original. */
export async function exportFile(
  context: Context,
  job: Job,
  exported: Export,
  publish: (path: string) => Promise<void>,
) {
  const { path } = exported;
  const failed = (why: string, options?: ErrorOptions) =>
    new JobError('export_failed', `The result is signed, but ${why}.`, options);
  const sealed = (await jobsOfFile(context, context.settings.tenant, path)) ?? [];
  if (sealed.some(({ resultSha256, inputSha256 }) => resultSha256 !== null && resultSha256 !== inputSha256)) {
    throw failed('a sealed original has its name in --out, and is never replaced. Name another folder');
  }
  // An original that needed no decrypting can be replaced by its own bytes, and is still the user's own.
  const isOriginal = sealed.some((other) => decryptDetails(context.keyring, other).path === path);
  if (!isOriginal) await recordExport(context, job, exported);
  await publish(path).catch((error) => {
    if (isOutage(error)) throw error;
    throw failed(
      error instanceof JobError
        ? `cannot be read: ${messageOf(error).replace(/\.$/, '')}`
        : `could not be written to --out (${codeOf(error)})`,
      { cause: error },
    );
  });
}
