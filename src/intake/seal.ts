import { chooseDecryptors } from '../adapters/decryptors/choose.ts';
import { signatureSchema } from '../core/api/submission.ts';
import { isOutage, JobError, UsageError } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import type { Context } from '../engine/context.ts';
import { findSuperseded } from '../engine/corrections.ts';
import { resolveSignature } from '../engine/signing/choice.ts';
import { type Seal, sealSchema } from '../kinds/seal/schema.ts';
import { Unpacker } from './containers/unpacker.ts';
import type { SealInput } from './files/documents.ts';
import { isList } from './files/list.ts';
import { runBatch } from './run/batch.ts';
import type { JobResult } from './run/options.ts';
import { checkReport, writeReport } from './run/report-file.ts';
import { type Run, retryOutages } from './run/run.ts';
import { findForRun, inParts, type Selection } from './seal-documents.ts';
import type { SealOptions } from './seal-options.ts';
import { sealReport } from './seal-report.ts';
import { namesProgram, sealTask } from './seal-task.ts';

/** Seals every document that `inputs` name, and gives their results in order. It settles only after every purge. */
export async function seal(
  context: Context,
  inputs: readonly SealInput[],
  options: SealOptions,
  selection: Selection = {},
): Promise<JobResult[]> {
  let found: Awaited<ReturnType<typeof findForRun>> = { documents: [], skipped: [] };
  let unpacker: Unpacker | undefined;
  const results = await runBatch(context, options, async (run) => {
    const { settings, root, pool } = context;
    const { exec, decryptor = 'builtin' } = options;
    const hasProgram = namesProgram(options);
    if (exec?.trim() === '') throw new UsageError('--exec was given an empty command.');
    if (options.rerunExec && !hasProgram) throw new UsageError('--rerun-exec needs --exec.');
    const onDisk = needsDisk(context, options);
    const decryptors = await chooseDecryptors(pool, decryptor, settings.outputFormat);
    const request = await checkRequest(
      run,
      options,
      inputs.some((input) => typeof input === 'string' && isList(input)),
    );
    if (options.report !== undefined) checkReport(options.report, [...inputs, options.passwordFile]);
    const { signal, notice } = run;
    unpacker = new Unpacker(pool, root.path, signal);
    const reading = { unpacker, pool, maxFileSize: settings.maxFileSize, signal, secrets: () => run.secrets };
    found = await retryOutages(run, () => findForRun(run, inputs, { ...options, ...selection }, reading));
    const { documents } = found;
    if (request.supersedes && documents.length > 1)
      throw new UsageError(`--supersedes is for one document, and ${documents.length} are named.`);
    if (onDisk) root.prepare();

    const onWait = () => notice(`Waiting for space in ${root.path}: free some, or lower diskFreePercent.`);
    const shared = { run, options, request, setup: { decryptors, onDisk, onWait }, reading, onRead: selection.onRead };
    const unhurried = decryptor === 'builtin' ? settings.concurrency : 2 * settings.threads;
    return {
      parts: inParts(documents).map((part) => part.map((document) => () => sealTask(shared, document))),
      concurrency: hasProgram ? settings.execConcurrency : unhurried,
      hasProgram,
      usesVault: Boolean(request.embed || options.keepOriginal),
    };
  }).finally(() => unpacker?.close());
  if (options.report !== undefined) await writeReport(options.report, sealReport(results, found.skipped));
  return results;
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
  hasList: boolean,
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
  // With a list, --withdraw is for the jobs that its rows supersede.
  if (supersedes !== undefined || !hasList)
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
