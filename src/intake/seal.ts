import { join } from 'node:path';
import { chooseDecryptors } from '../adapters/decryptors/choose.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import { signatureSchema } from '../core/api/submission.ts';
import { classify, isOutage, JobError, UsageError } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import type { JobInput } from '../engine/attempt-io.ts';
import { attemptJob } from '../engine/attempt-job.ts';
import type { Context } from '../engine/context.ts';
import { deletedError, signsPdfs } from '../engine/details.ts';
import { isDeleted } from '../engine/queries/jobs.ts';
import { resolveSignature } from '../engine/signing/choice.ts';
import { planSeal, reproduceSeal, type SealSetup } from '../kinds/seal/attempt.ts';
import { sealKind } from '../kinds/seal/kind.ts';
import type { Seal } from '../kinds/seal/schema.ts';
import { type Document, findDocuments, type SealInput } from './files/documents.ts';
import { handOver } from './program.ts';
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
    const { exec, onPlaintext, decryptor = 'builtin' } = options;
    const hasProgram = exec !== undefined || onPlaintext !== undefined;
    if (exec?.trim() === '') throw new UsageError('--exec was given an empty command.');
    if (options.rerunExec && !hasProgram) throw new UsageError('--rerun-exec needs --exec.');
    const onDisk = needsDisk(context, options);
    const decryptors = await chooseDecryptors(pool, decryptor, settings.outputFormat);
    const request = await checkRequest(run, options);
    const { out, evidence, notice } = run;
    const documents = findDocuments(inputs, {
      out,
      workRoot: root.path,
      named: (out ?? evidence) !== undefined,
      notice,
    });
    if (onDisk) root.prepare();

    const onWait = () => notice(`Waiting for space in ${root.path}: free some, or lower diskFreePercent.`);
    const shared = { run, options, hasProgram, request, setup: { decryptors, onDisk, onWait } };
    const unhurried = decryptor === 'builtin' ? settings.concurrency : 2 * settings.threads;
    return {
      tasks: documents.map((document) => new SealTask(shared, document)),
      concurrency: hasProgram ? settings.execConcurrency : unhurried,
      hasProgram,
      usesVault: Boolean(request.embed),
    };
  });
}

function needsDisk({ settings }: Context, { workspace, exec }: SealOptions): boolean {
  if (workspace === 'memory' && exec !== undefined) {
    throw new UsageError('--exec gives the program a file, so it cannot be used with --workspace memory.');
  }
  const onDisk = workspace === 'disk' || exec !== undefined;
  if (onDisk && !settings.allowDiskWorkspace) {
    const option = exec === undefined ? '--workspace disk' : '--exec';
    throw new UsageError(`${option} needs the disk workspace, which allowDiskWorkspace forbids.`);
  }
  return onDisk;
}

/** What is wrong with these would be wrong for every document, so it is a mistake in the call. */
async function checkRequest(run: Run, { embed, retention }: SealOptions): Promise<Seal> {
  const { context } = run;
  const { tenant } = context.settings;
  const choice = embed && parseWith(signatureSchema, embed === true ? {} : embed, '--embed');
  if (choice)
    await context.signers
      .openAll()
      .then(() => resolveSignature(context, tenant, choice))
      .catch(asMistake('--embed'));
  await retryOutages(run, () => context.hooks.choosePolicy(context, tenant, retention)).catch(asMistake('--retention'));
  return { embed: choice, retention };
}

const asMistake =
  (option: string) =>
  (error: unknown): never => {
    throw error instanceof JobError && !isOutage(error)
      ? new UsageError(`${option}: ${error.message}`, { cause: error })
      : error;
  };

interface Shared {
  run: Run;
  options: SealOptions;
  hasProgram: boolean;
  request: Seal;
  setup: SealSetup;
}

class SealTask implements Task {
  readonly file: string;
  readonly path: string;
  readonly name: string;
  readonly #shared: Shared;
  readonly #document: Document;
  #stamp: string | undefined;

  constructor(shared: Shared, document: Document) {
    ({ file: this.file, path: this.path, name: this.name } = document);
    this.#shared = shared;
    this.#document = document;
  }

  async examine() {
    const { run, request, hasProgram } = this.#shared;
    const { pool, settings } = run.context;
    const { path, id } = this.#document;
    const input = await pool
      .run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal: run.signal })
      .then((found) => ({ ...found, path }), classify);
    this.#stamp = 'stamp' in input ? input.stamp : undefined;
    const seal: Seal = { ...request, key: id === undefined ? id : [id] };
    return { kind: sealKind, request: seal, path, inputs: [input], needsProgram: hasProgram };
  }

  attempt(item: Item) {
    const { run, hasProgram } = this.#shared;
    const io = localIO(run, item, this.#inputs(item), ({ attempt, workspace }) =>
      this.#publish(item, attempt.job, workspace),
    );
    return attemptJob(run.context, item.job, io, planSeal(this.#setup(hasProgram)));
  }

  reproduce(item: Item) {
    const { run, options, hasProgram } = this.#shared;
    const withProgram = hasProgram && options.rerunExec === true && !item.programRan;
    if (!withProgram && signsPdfs(item.job)) return reexport(run, item, { file: this.#place() });
    if (!withProgram && (run.out === undefined || item.exported)) return undefined;
    if (isDeleted(item.job, 'artifacts')) return Promise.reject(deletedError(item.job));
    const inputs = this.#inputs(item);
    const io = {
      signal: run.signal,
      tempFile: tempFileIn(run),
      withInputs: <T>(_: AbortSignal, use: (inputs: JobInput[]) => T) => use(inputs),
    };
    return reproduceSeal(run.context, item.job, io, this.#setup(withProgram), async (workspace) => {
      item.programRan = true;
      if (run.out !== undefined) await this.#publish(item, item.job, workspace);
    });
  }

  #inputs({ job }: Item): JobInput[] {
    const { path, id, secrets } = this.#document;
    const input = { path, sha256: job.inputSha256 ?? '', size: job.inputSize, stamp: this.#stamp };
    return [{ input, id, secrets: [...secrets, ...this.#shared.run.secrets] }];
  }

  #setup(withProgram: boolean): SealSetup {
    const { setup, run, options } = this.#shared;
    return withProgram
      ? { ...setup, program: (handle) => handOver(run.context, options, this.#document, handle) }
      : setup;
  }

  #place(): string {
    return join(this.#shared.run.out ?? '', `${this.name}.pdf`);
  }

  async #publish(item: Item, job: Item['job'], workspace: Workspace): Promise<void> {
    const { run } = this.#shared;
    if (signsPdfs(job)) return exportArtifacts(run, item, job, workspace, { file: this.#place() });
    await exportFile(run.context, job, { path: this.#place(), sha256: job.resultSha256 }, workspace.publish);
    item.exported = true;
  }
}
