import { join } from 'node:path';
import { chooseEngines } from '../adapters/decryptors/choose.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import { signatureSchema } from '../core/api/submission.ts';
import { classify, isOutage, JobError, UsageError } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import type { Context } from '../engine/context.ts';
import { deletedError, unreadableKey } from '../engine/details.ts';
import { draftJob } from '../engine/draft.ts';
import type { Reachable } from '../engine/means.ts';
import { isDeleted } from '../engine/queries/jobs.ts';
import { orderSignature, type SignatureOrder } from '../engine/signing/choice.ts';
import { choosePolicy } from '../features/retention/policies.ts';
import { attemptSeal, reproduceSeal, type SealOrder, type SealSetup } from '../kinds/seal/attempt.ts';
import { type Document, findDocuments, type SealInput } from './files/documents.ts';
import { handOver } from './program.ts';
import { runBatch } from './run/batch.ts';
import { draftIn, exportArtifacts, exportFile, meansOf, reexport } from './run/export.ts';
import type { JobResult } from './run/options.ts';
import type { Item, Run, Task } from './run/run.ts';
import { patiently } from './run/run.ts';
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
    const engines = await chooseEngines(pool, decryptor, settings.outputFormat);
    const signature = await embeddedSignature(context, options);
    const policy = await patiently(run, () => choosePolicy(context, settings.tenant, options.retention)).catch(
      asMistake('--retention'),
    );
    const { out, evidence, notice } = run;
    const documents = findDocuments(inputs, {
      out,
      workRoot: root.path,
      named: (out ?? evidence) !== undefined,
      notice,
    });
    if (onDisk) root.prepare();

    const onWait = () => notice(`Waiting for space in ${root.path}: free some, or lower diskFreePercent.`);
    const shared = { run, options, hasProgram, signature, policy, setup: { engines, onDisk, onWait } };
    const unhurried = decryptor === 'builtin' ? settings.concurrency : 2 * settings.threads;
    return {
      tasks: documents.map((document) => new SealTask(shared, document)),
      concurrency: hasProgram ? settings.execConcurrency : unhurried,
      hasProgram,
      usesVault: signature !== undefined,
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

async function embeddedSignature(context: Context, { embed }: SealOptions): Promise<SignatureOrder | undefined> {
  if (!embed) return undefined;
  await context.signers.openAll();
  try {
    return orderSignature(
      context,
      context.settings.tenant,
      parseWith(signatureSchema, embed === true ? {} : embed, '--embed'),
    );
  } catch (error) {
    return asMistake('--embed')(error);
  }
}

const asMistake =
  (option: string) =>
  (error: unknown): never => {
    throw error instanceof JobError && !isOutage(error) ? new UsageError(`${option}: ${error.message}`) : error;
  };

interface Shared {
  run: Run;
  options: SealOptions;
  hasProgram: boolean;
  signature: SignatureOrder | undefined;
  policy: string;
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
    const { run, signature, hasProgram, policy } = this.#shared;
    const { pool, settings } = run.context;
    const { path, id } = this.#document;
    const found = await pool
      .run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal: run.signal })
      .catch(classify);
    const [input, failure] = 'sha256' in found ? [found] : [undefined, found];
    this.#stamp = input?.stamp;
    const order: SealOrder | undefined = signature && { signature };
    const draft = draftJob(run.context, {
      tenant: settings.tenant,
      kind: 'seal',
      key: input ? [id ?? input.sha256] : unreadableKey(path),
      inputs: input ? [input] : [],
      details: { path, id },
      content: order,
      order,
      needsProgram: hasProgram,
      policy,
    });
    return { draft, failure, inputs: input ? [{ ...input, path }] : [] };
  }

  attempt(item: Item) {
    const { run, hasProgram } = this.#shared;
    const means = meansOf(run, item, this.#inputs(item), ({ attempt, workspace }) =>
      this.#publish(item, attempt.job, workspace),
    );
    return attemptSeal(run.context, item.job, means, this.#setup(hasProgram));
  }

  reproduce(item: Item) {
    const { run, options, hasProgram } = this.#shared;
    const withProgram = hasProgram && options.rerunExec === true && !item.programRan;
    if (!withProgram && item.job.contentDigest !== null) return reexport(run, item, () => this.#place());
    if (!withProgram && (run.out === undefined || item.exported)) return undefined;
    if (isDeleted(item.job, 'artifacts')) return Promise.reject(deletedError(item.job));
    const inputs = this.#inputs(item);
    const means = {
      signal: run.signal,
      draft: draftIn(run),
      withInputs: <T>(_: AbortSignal, use: (inputs: Reachable[]) => T) => use(inputs),
    };
    return reproduceSeal(run.context, item.job, means, this.#setup(withProgram), async (workspace) => {
      item.programRan = true;
      if (run.out !== undefined) await this.#publish(item, item.job, workspace);
    });
  }

  #inputs({ job }: Item): Reachable[] {
    const { path, id, secrets } = this.#document;
    const input = { path, sha256: job.inputSha256 ?? '', size: job.inputSize, stamp: this.#stamp };
    return [{ input, id, secrets: [...secrets, ...this.#shared.run.secrets] }];
  }

  #setup(withProgram: boolean): SealSetup {
    const { setup, run, options } = this.#shared;
    return withProgram ? { ...setup, program: (loan) => handOver(run.context, options, this.#document, loan) } : setup;
  }

  #place(): string {
    return join(this.#shared.run.out ?? '', `${this.name}.pdf`);
  }

  async #publish(item: Item, job: Item['job'], workspace: Workspace): Promise<void> {
    const { run } = this.#shared;
    if (job.contentDigest !== null) return exportArtifacts(run, item, job, workspace, () => this.#place());
    await exportFile(run.context, job, { path: this.#place(), sha256: job.resultSha256 }, workspace.publish);
    item.exported = true;
  }
}
