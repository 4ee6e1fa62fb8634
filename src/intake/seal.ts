import { join } from 'node:path';
import { chooseDecryptors } from '../adapters/decryptors/choose.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import { signatureSchema } from '../core/api/submission.ts';
import { classify, isOutage, JobError, UsageError } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import type { AttemptIO, JobInput } from '../engine/attempt-io.ts';
import { attemptJob } from '../engine/attempt-job.ts';
import type { Context } from '../engine/context.ts';
import { findSuperseded } from '../engine/corrections.ts';
import { deletedError, signsPdfs } from '../engine/details.ts';
import { isDeleted } from '../engine/queries/jobs.ts';
import { resolveSignature } from '../engine/signing/choice.ts';
import { planSeal, reproduceSeal, type SealSetup } from '../kinds/seal/attempt.ts';
import { sealKind } from '../kinds/seal/kind.ts';
import type { Seal } from '../kinds/seal/schema.ts';
import { sealSchema } from '../kinds/seal/schema.ts';
import { type Document, findDocuments, type SealInput } from './files/documents.ts';
import { runUserProgram } from './program.ts';
import { runBatch } from './run/batch.ts';
import { exportArtifacts, exportFile, localIO, reexport, tempFileIn } from './run/export.ts';
import type { JobResult } from './run/options.ts';
import type { Item, Run, Task } from './run/run.ts';
import { retryOutages } from './run/run.ts';
import type { SealOptions } from './seal-options.ts';

/** Seals every document that `inputs` name, and gives their results in order. It settles only after every purge. */
export function seal(context: Context, inputs: readonly SealInput[], options: SealOptions): Promise<JobResult[]> {
  return runBatch(context, options, async (run) => {
    const { settings, root, pool } = context;
    const { exec, decryptor = 'builtin' } = options;
    const hasProgram = namesProgram(options);
    if (exec?.trim() === '') throw new UsageError('--exec was given an empty command.');
    if (options.rerunExec && !hasProgram) throw new UsageError('--rerun-exec needs --exec.');
    const onDisk = needsDisk(context, options);
    const decryptors = await chooseDecryptors(pool, decryptor, settings.outputFormat);
    const request = await checkRequest(run, options);
    const { out, evidence, notice } = run;
    const named = (out ?? evidence) !== undefined;
    const documents = findDocuments(inputs, { out, workRoot: root.path, named, notice });
    if (request.supersedes && documents.length > 1)
      throw new UsageError(`--supersedes is for one document, and ${documents.length} are named.`);
    if (onDisk) root.prepare();

    const onWait = () => notice(`Waiting for space in ${root.path}: free some, or lower diskFreePercent.`);
    const setup = { decryptors, onDisk, onWait };
    const unhurried = decryptor === 'builtin' ? settings.concurrency : 2 * settings.threads;
    return {
      tasks: documents.map((document) => taskFor(run, options, request, setup, document)),
      concurrency: hasProgram ? settings.execConcurrency : unhurried,
      hasProgram,
      usesVault: Boolean(request.embed || options.keepOriginal),
    };
  });
}

function needsDisk({ settings }: Context, { workspace, exec }: SealOptions): boolean {
  const onDisk = workspace === undefined ? exec !== undefined : workspace === 'disk';
  if (onDisk && !settings.allowDiskWorkspace) {
    const option = exec === undefined ? '--workspace disk' : '--exec';
    const advice = exec === undefined ? '' : ' With --workspace memory, your program reads standard input instead.';
    throw new UsageError(`${option} needs the disk workspace, which allowDiskWorkspace forbids.${advice}`);
  }
  return onDisk;
}

/** What is wrong with these would be wrong for every document, so it is a mistake in the call. */
async function checkRequest(
  run: Run,
  { embed, retention, subjects, supersedes, withdraw }: SealOptions,
): Promise<Seal> {
  const { context } = run;
  const { tenant } = context.settings;
  const choice = embed && parseWith(signatureSchema, embed === true ? {} : embed, '--embed');
  if (choice)
    await context.signers
      .openAll()
      .then(() => resolveSignature(context, tenant, choice))
      .catch(asMistake('--embed'));
  await retryOutages(run, () => context.hooks.choosePolicy(context, tenant, retention)).catch(asMistake('--retention'));
  const correction = parseWith(sealSchema, { subjects, supersedes, withdraw }, 'The options');
  await retryOutages(run, () => findSuperseded(context, tenant, [], correction)).catch(asMistake('--supersedes'));
  return { ...correction, embed: choice, retention };
}

const asMistake =
  (option: string) =>
  (error: unknown): never => {
    throw error instanceof JobError && !isOutage(error)
      ? new UsageError(`${option}: ${error.message}`, { cause: error })
      : error;
  };

const namesProgram = ({ exec, onPlaintext }: SealOptions) => exec !== undefined || onPlaintext !== undefined;

function taskFor(run: Run, options: SealOptions, request: Seal, setup: SealSetup, document: Document): Task {
  const { context, signal, out } = run;
  const { file, path, name, id, secrets } = document;
  const needsProgram = namesProgram(options);
  const place = () => ({ file: join(out ?? '', `${name}.pdf`) });
  let stamp: string | undefined;

  function inputsOf({ job }: Item): JobInput[] {
    const input = { path, sha256: job.inputSha256 ?? '', size: job.inputSize, stamp };
    return [{ input, id, secrets: [...secrets, ...run.secrets] }];
  }
  const setupOf = (withProgram: boolean): SealSetup =>
    withProgram ? { ...setup, program: (handle) => runUserProgram(context, options, document, handle) } : setup;
  async function publish(item: Item, job: Item['job'], workspace: Workspace): Promise<void> {
    if (signsPdfs(job)) return exportArtifacts(run, item, job, workspace, place());
    await exportFile(context, job, { path: place().file, sha256: job.resultSha256 }, workspace.publish);
    item.exported = true;
  }
  return {
    file,
    name,
    async examine() {
      const input = await context.pool
        .run('fingerprint', { path, maxSize: context.settings.maxFileSize }, { signal })
        .then((found) => ({ ...found, path }), classify);
      stamp = 'stamp' in input ? input.stamp : undefined;
      const seal: Seal = { ...request, key: id === undefined ? id : [id] };
      return { kind: sealKind, request: seal, path, inputs: [input], needsProgram };
    },
    withOriginal: options.keepOriginal ? (item, use) => use((inputsOf(item)[0] as JobInput).input) : undefined,
    attempt(item) {
      const io = localIO(run, item, inputsOf(item), ({ attempt, workspace }) => publish(item, attempt.job, workspace));
      return attemptJob(context, item.job, io, planSeal(setupOf(needsProgram)));
    },
    reproduce(item) {
      const withProgram = needsProgram && options.rerunExec === true && !item.programRan;
      if (!withProgram && signsPdfs(item.job)) return reexport(run, item, place());
      if (!withProgram && (out === undefined || item.exported)) return undefined;
      if (isDeleted(item.job, 'artifacts')) return Promise.reject(deletedError(item.job));
      const io: AttemptIO = { signal, tempFile: tempFileIn(run), withInputs: (_, use) => use(inputsOf(item)) };
      return reproduceSeal(context, item.job, io, setupOf(withProgram), async (workspace) => {
        item.programRan = true;
        if (out !== undefined) await publish(item, item.job, workspace);
      });
    },
  };
}
