import { EventEmitter, once } from 'node:events';
import type { Job } from '../../adapters/database/schema.ts';
import { chooseDecryptors } from '../../adapters/decryptors/choose.ts';
import { heldSecrets } from '../../adapters/secrets/sources.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { unlessAborted } from '../../core/abort.ts';
import type { Attempt, AttemptEnd } from '../../engine/attempt.ts';
import type { AttemptIO } from '../../engine/attempt-io.ts';
import { attemptJob } from '../../engine/attempt-job.ts';
import { prepareJobs } from '../../engine/prepare.ts';
import { updateAttempt } from '../../engine/queries/attempts.ts';
import { type Submitted, submit } from '../../engine/submit.ts';
import { planSeal, type SealSetup } from '../../kinds/seal/attempt.ts';
import { sealKind } from '../../kinds/seal/kind.ts';
import type { Seal } from '../../kinds/seal/schema.ts';
import type { Specimen, Stage } from './stage.ts';

/** A real attempt, halted with its plaintext in place. */
interface Stalled {
  jobId: string;
  /** The plaintext, in the disk workspace. */
  file: string | undefined;
  /** Makes it look as it would after its process had died: its lease is out, and nobody renews it. */
  abandon(): Promise<void>;
  /** Lets it go on, as a worker that was only frozen would. */
  wake(): Promise<AttemptEnd>;
}

export async function stall(stage: Stage, specimen: Specimen, at: 'decrypted' | 'committed'): Promise<Stalled> {
  const { context, signal, onDisk } = stage;
  const { pool, settings, store, worker, clock } = context;
  const job = await accept(stage, specimen);
  const events = new EventEmitter();
  const halted = once(events, 'halted').then(([held]) => held as { attempt: Attempt; workspace: Workspace });
  async function halt(held: Awaited<typeof halted>): Promise<void> {
    events.emit('halted', held);
    await unlessAborted(signal, () => once(events, 'woken'));
  }
  const { input, id, password } = specimen;
  const io: AttemptIO = {
    signal,
    tempFile: null,
    withInputs: (_, use) => use([{ input, id, secrets: [heldSecrets([password])] }]),
    onCommit: at === 'committed' ? halt : undefined,
  };
  const decryptors = await chooseDecryptors(pool, 'builtin', settings.outputFormat);
  const setup: SealSetup = { decryptors, onDisk, program: at === 'decrypted' ? halt : undefined };
  const ended = attemptJob(context, job, io, planSeal(setup));
  stage.pending.push(ended);

  const first = await Promise.race([halted, ended]);
  if ('ran' in first)
    throw new Error(`A synthetic job was never ${at}: ${first.failure?.reason ?? 'it was not admitted.'}`);
  const attemptId = first.attempt.id;
  return {
    jobId: job.id,
    file: first.workspace.file,
    abandon() {
      worker.leases.delete(attemptId);
      return store.write((tx) => updateAttempt(tx, attemptId, { leaseUntil: clock.now() - settings.lease }));
    },
    wake() {
      events.emit('woken');
      return ended;
    },
  };
}

async function accept({ context, caller: { tenant } }: Stage, { file, id, input }: Specimen): Promise<Job> {
  const request: Seal = { key: [id] };
  const candidates = await prepareJobs(context, tenant, [{ kind: sealKind, request, path: file, inputs: [input] }]);
  const [submitted] = await context.store.write((tx) => submit(context, tx, candidates, context.worker.author()));
  return (submitted as Submitted).job;
}
