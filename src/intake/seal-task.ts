import { join } from 'node:path';
import type { SecretSource } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import { classify, type Failure, isOutage } from '../core/errors.ts';
import type { AttemptIO } from '../engine/attempt-io.ts';
import { attemptJob } from '../engine/attempt-job.ts';
import { findSuperseded } from '../engine/corrections.ts';
import { deletedError, signsPdfs } from '../engine/details.ts';
import { isDeleted } from '../engine/queries/jobs.ts';
import { planSeal, probeSeal, reproduceSeal, type SealSetup } from '../kinds/seal/attempt.ts';
import { sealKind } from '../kinds/seal/kind.ts';
import type { Seal } from '../kinds/seal/schema.ts';
import type { Document, Unpacking } from './files/documents.ts';
import { fingerprintDocument, withDocument } from './files/reading.ts';
import { runUserProgram } from './program.ts';
import { exportArtifacts, exportFile, localIO, reexport, tempFileIn } from './run/export.ts';
import type { Item, Run, Task } from './run/run.ts';
import type { Selection } from './seal-documents.ts';
import type { SealOptions } from './seal-options.ts';

/** What all documents of a run have in common. */
interface Sealing {
  run: Run;
  options: SealOptions;
  request: Seal;
  setup: SealSetup;
  reading: Unpacking;
  onRead: Selection['onRead'];
}

export const namesProgram = ({ exec, onPlaintext }: SealOptions) => exec !== undefined || onPlaintext !== undefined;

export function sealTask({ run, options, request, setup, reading, onRead }: Sealing, document: Document): Task {
  const { context, signal, out } = run;
  const { file, path, name, id, containers } = document;
  const needsProgram = namesProgram(options);
  const place = () => ({ file: join(out ?? '', `${name}.pdf`) });
  let found: Input | Failure;

  /** A source of passwords is told the document's path, and not where its bytes lie just now. */
  const toldPath = (source: SecretSource): SecretSource => ({
    fetch: (asked) => source.fetch({ ...asked, file: path }),
  });
  const withInputs: AttemptIO['withInputs'] = (attemptSignal, use) =>
    withDocument(document, found as Input, { ...reading, signal: attemptSignal }, (input) => {
      const secrets = [...document.secrets, ...run.secrets];
      return use([{ input, id, secrets: input.path === path ? secrets : secrets.map(toldPath) }]);
    });
  const setupOf = (withProgram: boolean): SealSetup =>
    withProgram ? { ...setup, program: (handle) => runUserProgram(context, options, document, handle) } : setup;
  async function publish(item: Item, job: Item['job'], workspace: Workspace): Promise<void> {
    if (signsPdfs(job)) return exportArtifacts(run, item, job, workspace, place());
    await exportFile(context, job, { path: place().file, sha256: job.resultSha256 }, workspace.publish);
    item.exported = true;
  }
  function asFailure(error: unknown): Failure {
    if (signal.aborted || (document.member && isOutage(error))) throw error;
    return classify(error);
  }
  return {
    file,
    name,
    ...(document.member && { label: `${name}.pdf` }),
    async examine() {
      found = await fingerprintDocument(document, reading).catch(asFailure);
      onRead?.(file);
      // What cannot be read is no version of any contract.
      const facts = 'reason' in found ? { ...document, supersedes: undefined } : document;
      const { seal, failure } = await requestFor(run, request, facts);
      return { kind: sealKind, request: seal, path, inputs: [found], needsProgram, containers, failure };
    },
    probe: () => probeSeal(context, (found as Input).size, { signal, tempFile: null, withInputs }, setup),
    withOriginal: options.keepOriginal ? (_, use) => withDocument(document, found as Input, reading, use) : undefined,
    attempt(item) {
      const io = localIO(run, item, withInputs, ({ attempt, workspace }) => publish(item, attempt.job, workspace));
      return attemptJob(context, item.job, io, planSeal(setupOf(needsProgram)));
    },
    reproduce(item) {
      const withProgram = needsProgram && options.rerunExec === true && !item.programRan;
      if (!withProgram && signsPdfs(item.job)) return reexport(run, item, place());
      if (!withProgram && (out === undefined || item.exported)) return undefined;
      if (isDeleted(item.job, 'artifacts')) return Promise.reject(deletedError(item.job));
      const io: AttemptIO = { signal, tempFile: tempFileIn(run), withInputs };
      return reproduceSeal(context, item.job, io, setupOf(withProgram), async (workspace) => {
        item.programRan = true;
        if (out !== undefined) await publish(item, item.job, workspace);
      });
    },
    describe(result, { failedBefore = false }) {
      const { columns, sender } = document;
      const hasColumns = Object.keys(columns).length > 0;
      return { ...result, ...(id && { id }), ...(hasColumns && { columns }), ...(sender && { sender }), failedBefore };
    },
  };
}

/** A row whose `supersedes` names no job fails alone. */
async function requestFor({ context }: Run, common: Seal, { id, subjects, supersedes }: Document) {
  const seal: Seal = { ...common, key: id === undefined ? id : [id] };
  if (subjects.length > 0) seal.subjects = [...(common.subjects ?? []), ...subjects];
  if (supersedes === undefined) return { seal: common.supersedes ? seal : { ...seal, withdraw: undefined } };
  const correction = { ...seal, supersedes: [supersedes] };
  try {
    await findSuperseded(context, context.settings.tenant, seal.key ?? [], correction);
    return { seal: correction };
  } catch (error) {
    if (isOutage(error)) throw error;
    return { seal: { ...seal, supersedes: undefined, withdraw: undefined }, failure: classify(error) };
  }
}
