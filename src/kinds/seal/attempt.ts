import { diskNeedOf } from '../../adapters/database/queue.ts';
import type { Job } from '../../adapters/database/schema.ts';
import type { Engines } from '../../adapters/decryptors/choose.ts';
import type { Decrypted, Engine } from '../../adapters/decryptors/engine.ts';
import { withPasswords } from '../../adapters/secrets/borrow.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { JobError } from '../../core/errors.ts';
import { type SealStatement, sealStatement } from '../../core/evidence/statement.ts';
import { withoutFieldNames } from '../../core/pdf/loss.ts';
import { type Attempt, type AttemptEnd, type AttemptPlan, runAttempt } from '../../engine/attempt.ts';
import { signedOf } from '../../engine/attest.ts';
import type { Context } from '../../engine/context.ts';
import { orderOf } from '../../engine/details.ts';
import type { Planner, Product } from '../../engine/kind.ts';
import type { Means } from '../../engine/means.ts';
import type { SignatureOrder } from '../../engine/signing/choice.ts';
import { objectOf } from '../../engine/signing/sign.ts';
import type { Addressee } from '../../features/delivery/recipients.ts';
import { embedSignature } from './embed.ts';

/** Only a seal with an embedded signature has an order. */
export interface SealOrder {
  signature: SignatureOrder;
  recipients?: Addressee[];
}

export interface Loan {
  result: Decrypted;
  attempt: Attempt;
  workspace: Workspace;
}

export interface SealSetup {
  engines: Engines;
  onDisk: boolean;
  /** The user's own, which is lent the plaintext. */
  program?(loan: Loan): Promise<void>;
  onWait?(): void;
}

export const planSeal =
  (setup: SealSetup): Planner =>
  async (context, job, means, earlier) => {
    const { engines } = setup;
    // What went to the signer before should go again, so the decryptor that made it outranks this run's.
    const engine = earlier
      ? await engines.reproducing(earlier.predicate.decryptor).catch(() => engines.chosen)
      : engines.chosen;
    return {
      ...planFor(context, job, engine, means, setup),
      produce: (attempt, workspace) => produce(context, { attempt, workspace }, engine, means, setup),
    };
  };

async function produce(
  context: Context,
  { attempt, workspace }: Omit<Loan, 'result'>,
  engine: Engine,
  means: Means,
  { program }: SealSetup,
): Promise<Product> {
  const { job } = attempt;
  const order = orderOf<SealOrder>(context.keyring, job);
  if (order) await workspace.openObject(objectOf(context, attempt));
  const result = await decrypt(engine, means, attempt, workspace);
  attempt.reach('decrypted');
  if (program) {
    await attempt.save();
    await program({ result, attempt, workspace });
  }
  const embedded = order && (await embedSignature(context, { result, attempt, workspace }, means, order.signature));
  if (!embedded) attempt.reach('validated');

  const { pages, encryption, repairs, signatures, decryptor } = result;
  const input = {
    digest: { sha256: job.inputSha256 ?? '' },
    size: job.inputSize,
    pages,
    encryption,
    repairs,
    signatures,
  };
  const describe: Product['describe'] = ({ keyId, ...common }) =>
    sealStatement((embedded ?? result).sha256, {
      ...common,
      inputs: [input],
      decryptor,
      embedded: embedded?.facts,
      keyId,
      ...(embedded?.outputs.warnings?.length && { warnings: embedded.outputs.warnings.map(withoutFieldNames) }),
    });
  return { describe, store: embedded?.store, outputs: embedded?.outputs };
}

/** Derives a delivered job's result again, for `--out` or `--rerun-exec`. Nothing is signed. */
export async function reproduceSeal(
  context: Context,
  job: Job,
  means: Means,
  setup: SealSetup,
  then: (workspace: Workspace) => Promise<void>,
): Promise<AttemptEnd> {
  const signed = await signedOf(context, job);
  if (!signed) throw new Error(`Job ${job.id} is delivered but has no signature.`);
  const { decryptor, embedded }: SealStatement['predicate'] = JSON.parse(signed.statement).predicate;
  const engine = await setup.engines.reproducing(decryptor);

  return runAttempt(context, job, planFor(context, job, engine, means, setup), async (attempt, workspace) => {
    const result = await decrypt(engine, means, attempt, workspace);
    if (result.sha256 !== (embedded?.unsigned.sha256 ?? job.resultSha256)) {
      const reason = `The result differs from the one that was signed. Use the decryptor that made it: ${decryptor.name} ${decryptor.outputFormat}.`;
      throw new JobError('validation_failed', reason);
    }
    await setup.program?.({ result, attempt, workspace });
    await then(workspace);
  });
}

function planFor({ root }: Context, job: Job, engine: Engine, { signal, draft }: Means, setup: SealSetup): AttemptPlan {
  const SLACK = 64 * 1024;
  const { inputSize } = job;
  const { onDisk, program, onWait } = setup;
  const copyBytes = program && !onDisk ? 2 * inputSize + SLACK : 0;
  return {
    places: { directory: onDisk ? root.newDirectory() : null, draft },
    copyBytes,
    makesObject: job.order !== null && job.state !== 'delivered',
    memoryBytes: engine.memoryFor(inputSize) + copyBytes,
    diskBytes: onDisk ? diskNeedOf(inputSize) : 0,
    signal,
    onWait,
  };
}

async function decrypt(
  engine: Engine,
  means: Means,
  { job, signal }: Attempt,
  workspace: Workspace,
): Promise<Decrypted> {
  // A result that is to get a signature is exported from the vault instead.
  if (means.draft !== null && job.artifactKey === null) await workspace.openDraft();
  return means.withInputs(signal, ([only]) => {
    if (!only) throw new Error(`Job ${job.id} has no input.`);
    const { input, id, secrets } = only;
    return withPasswords(secrets, { file: input.path, id, signal }, (passwords) =>
      engine.decrypt({ input, passwords, destination: workspace.destination, signal }),
    );
  });
}
