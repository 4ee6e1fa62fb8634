import { diskNeedOf } from '../../adapters/database/queue.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Decryptors } from '../../adapters/decryptors/choose.ts';
import type { Decrypted, DecryptorDriver } from '../../adapters/decryptors/driver.ts';
import { withCandidates } from '../../adapters/secrets/keys.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { classify, invalid } from '../../core/errors.ts';
import { type SealStatement, sealStatement } from '../../core/evidence/statement.ts';
import { withoutFieldNames } from '../../core/pdf/loss.ts';
import { type Attempt, type AttemptEnd, type AttemptPlan, runAttempt } from '../../engine/attempt.ts';
import type { AttemptIO } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import type { Planner, UnsignedResult } from '../../engine/kind.ts';
import { findSigned } from '../../engine/sign-once.ts';
import type { SignatureSpec } from '../../engine/signing/choice.ts';
import { vaultFileOf } from '../../engine/signing/sign.ts';
import type { ResolvedRecipient } from '../../features/delivery/recipients.ts';
import { embedSignature } from './embed.ts';

/** Only a seal with an embedded signature has a spec. */
export interface SealSpec {
  signature: SignatureSpec;
  recipients?: ResolvedRecipient[];
}

export interface PlaintextHandle {
  result: Decrypted;
  attempt: Attempt;
  workspace: Workspace;
}

export interface SealSetup {
  decryptors: Decryptors;
  onDisk: boolean;
  /** The user's own, which is lent the plaintext. */
  program?(handle: PlaintextHandle): Promise<void>;
  onWait?(): void;
}

export const planSeal =
  (setup: SealSetup): Planner =>
  async (context, job, io, earlier) => {
    const { decryptors } = setup;
    // What went to the signer before should go again, so the decryptor that made it outranks this run's.
    const driver = earlier
      ? await decryptors.reproducing(earlier.predicate.decryptor).catch(() => decryptors.chosen)
      : decryptors.chosen;
    return {
      ...planFor(context, job, driver, io, setup),
      produce: (attempt, workspace) => produce(context, { attempt, workspace }, driver, io, setup),
    };
  };

async function produce(
  context: Context,
  { attempt, workspace }: Omit<PlaintextHandle, 'result'>,
  driver: DecryptorDriver,
  io: AttemptIO,
  { program }: SealSetup,
): Promise<UnsignedResult> {
  const { job } = attempt;
  const spec = decryptSpec<SealSpec>(context.keyring, job);
  if (spec) await workspace.openObject(vaultFileOf(context, attempt));
  await openExport(io, job, workspace);
  const result = await decryptTo(context, workspace.destination, driver, io, attempt.signal);
  attempt.reach('decrypted');
  if (program) {
    await attempt.save();
    await program({ result, attempt, workspace });
  }
  const embedded = spec && (await embedSignature(context, { result, attempt, workspace }, io, spec.signature));
  if (!embedded) attempt.reach('validated');

  const { pages, encryption, repairs, signatures, decryptor } = result;
  const input = {
    digest: { sha256: job.inputSha256 ?? '' },
    size: job.inputSize,
    pages,
    encryption,
    repairs,
    signatures,
    containers: decryptDetails(context.keyring, job).containers?.map((sha256) => ({ digest: { sha256 } })),
  };
  const describe: UnsignedResult['describe'] = ({ keyId, ...common }) =>
    sealStatement((embedded ?? result).sha256, {
      ...common,
      inputs: [input],
      decryptor,
      embedded: embedded?.facts,
      keyId,
      ...(job.supersedes && { supersedes: job.supersedes }),
      ...(embedded?.outputs.warnings?.length && { warnings: embedded.outputs.warnings.map(withoutFieldNames) }),
    });
  return { describe, store: embedded?.store, outputs: embedded?.outputs };
}

/** Derives a delivered job's result again, for `--out` or `--rerun-exec`. Nothing is signed. */
export function reproduceSeal(
  context: Context,
  job: Job,
  io: AttemptIO,
  setup: SealSetup,
  then: (workspace: Workspace) => Promise<void>,
): Promise<AttemptEnd> {
  return rederiveSeal(context, job, io, setup, async (workspace, derive) => {
    await openExport(io, job, workspace);
    await derive();
    await then(workspace);
  });
}

/** `use` opens the destinations, and then calls `derive`, which fails unless the result is the one that was signed. */
export async function rederiveSeal(
  context: Context,
  job: Job,
  io: AttemptIO,
  setup: SealSetup,
  use: (workspace: Workspace, derive: () => Promise<Decrypted>) => Promise<void>,
): Promise<AttemptEnd> {
  const signed = await findSigned(context, job);
  if (!signed) throw new Error(`Job ${job.id} is delivered but has no signature.`);
  const { decryptor, embedded }: SealStatement['predicate'] = JSON.parse(signed.statement).predicate;
  const driver = await setup.decryptors.reproducing(decryptor);

  return runAttempt(context, job, planFor(context, job, driver, io, setup), (attempt, workspace) =>
    use(workspace, async () => {
      const result = await decryptTo(context, workspace.destination, driver, io, attempt.signal);
      if (result.sha256 !== (embedded?.unsigned.sha256 ?? job.resultSha256)) {
        const reason = `The result differs from the one that was signed. Use the decryptor that made it: ${decryptor.name} ${decryptor.outputFormat}.`;
        throw invalid(reason);
      }
      await setup.program?.({ result, attempt, workspace });
      return result;
    }),
  );
}

/** Decrypts an input to nowhere, to learn whether it still fails. The memory is reserved, and nothing is written or recorded. */
export async function probeSeal(context: Context, size: number, io: AttemptIO, { decryptors }: SealSetup) {
  const { memory, settings } = context;
  const { signal } = io;
  const release = await memory.acquire(Math.min(decryptors.chosen.memoryFor(size), settings.memoryBudget), signal);
  try {
    await decryptTo(context, { descriptors: [] }, decryptors.chosen, io, signal);
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    return classify(error);
  } finally {
    release();
  }
}

function planFor(
  { root }: Context,
  job: Job,
  driver: DecryptorDriver,
  { signal, tempFile }: AttemptIO,
  setup: SealSetup,
): AttemptPlan {
  const SLACK = 64 * 1024;
  // Node hashes no more than this in one call.
  const LARGEST_COPY = 2 ** 31 - 1;
  const { inputSize } = job;
  const { onDisk, program, onWait } = setup;
  const copyBytes = program && !onDisk ? Math.min(2 * inputSize + SLACK, LARGEST_COPY) : 0;
  return {
    tempPaths: { directory: onDisk ? root.newDirectory() : null, tempFile },
    copyBytes,
    makesObject: job.order !== null && job.state !== 'delivered',
    memoryBytes: driver.memoryFor(inputSize) + copyBytes,
    diskBytes: onDisk ? diskNeedOf(inputSize) : 0,
    signal,
    onWait,
  };
}

/** A result that is to get a signature is exported from the vault instead. */
async function openExport({ tempFile }: AttemptIO, job: Job, workspace: Workspace): Promise<void> {
  if (tempFile !== null && job.artifactKey === null) await workspace.openTempFile();
}

function decryptTo(
  { pool }: Context,
  destination: Workspace['destination'],
  driver: DecryptorDriver,
  io: AttemptIO,
  signal: AbortSignal,
) {
  return io.withInputs(signal, ([only]) => {
    if (!only) throw new Error('The job has no input.');
    const { input, id, secrets } = only;
    return withCandidates(pool, secrets, { input, id, signal }, (passwords) =>
      driver.decrypt({ input, passwords, destination, signal }),
    );
  });
}
