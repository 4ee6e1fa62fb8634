import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Decrypted, Engine } from '../../decryptors/engine.ts';
import type { Statement } from '../../evidence/statement.ts';
import { JobError } from '../../lifecycle/errors.ts';
import { withPasswords } from '../../secrets/borrow.ts';
import type { Job } from '../../store/schema.ts';
import { signatureOf, signerCallsOf } from '../../store/signatures.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type Attempt, type AttemptEnd, type AttemptPlan, runAttempt } from '../attempt.ts';
import { exportFile } from '../export.ts';
import { handOver } from './program.ts';
import type { Item, Run } from './run.ts';
import { signOnce } from './sign.ts';

/** One attempt at a seal job that is `accepted`. */
export async function attemptSeal(run: Run, item: Item): Promise<AttemptEnd> {
  const { context, engines } = run;
  const earlier =
    item.job.attempt > 0 ? (await context.store.read((db) => signerCallsOf(db, item.job.id))).at(-1) : undefined;
  // What went to the signer before should go again, so the decryptor that made it outranks this run's.
  const engine = earlier
    ? await engines.reproducing(statementIn(earlier).predicate.decryptor).catch(() => engines.chosen)
    : engines.chosen;

  return runAttempt(context, item.job, planFor(run, item.job, engine, run.hasProgram), async (attempt, workspace) => {
    const result = await decrypt(run, item, engine, attempt, workspace);
    attempt.reach('decrypted');
    if (run.hasProgram) {
      await attempt.save();
      await handOver(run, item, result, attempt, workspace);
    }
    attempt.reach('validated');
    item.signed = await signOnce(context, attempt, result, earlier);
    run.signedHere.add(item.job.id);
    item.programRan = true;
    await publish(run, item, workspace);
  });
}

/** Derives a delivered job's result again, for `--out` or `--rerun-exec`. Nothing is signed. */
export async function reproduceSeal(run: Run, item: Item, withProgram: boolean): Promise<AttemptEnd> {
  const { context } = run;
  item.signed ??= await context.store.read((db) => signatureOf(db, item.job.id));
  if (!item.signed) throw new Error(`Job ${item.job.id} is delivered but has no signature.`);
  const recipe = statementIn(item.signed).predicate.decryptor;
  const engine = await run.engines.reproducing(recipe);

  return runAttempt(context, item.job, planFor(run, item.job, engine, withProgram), async (attempt, workspace) => {
    const result = await decrypt(run, item, engine, attempt, workspace);
    if (result.sha256 !== item.job.resultSha256) {
      const reason = `The result differs from the one that was signed. Use the decryptor that made it: ${recipe.name} ${recipe.outputFormat}.`;
      throw new JobError('validation_failed', reason);
    }
    if (withProgram) await handOver(run, item, result, attempt, workspace);
    item.programRan = true;
    await publish(run, item, workspace);
  });
}

const statementIn = ({ statement }: { statement: string }): Statement => JSON.parse(statement);

/** A result is about as large as its input; it grows only where binary strings are written in hexadecimal. */
function planFor(run: Run, { inputSize }: Job, engine: Engine, withProgram: boolean): AttemptPlan {
  const SLACK = 64 * 1024;
  const copyBytes = withProgram && !run.onDisk ? 2 * inputSize + SLACK : 0;
  return {
    places: {
      directory: run.onDisk ? run.context.root.newDirectory() : null,
      draft: run.out === undefined ? null : join(run.out, `.chancery-${randomUUID()}.tmp`),
    },
    copyBytes,
    memoryBytes: engine.memoryFor(inputSize) + copyBytes,
    diskBytes: run.onDisk ? Math.ceil(1.25 * inputSize) + SLACK : 0,
    signal: run.signal,
    onWait: () => run.notice(`Waiting for space in ${run.context.root.path}: free some, or lower diskFreePercent.`),
  };
}

function decrypt(
  run: Run,
  { document, stamp }: Item,
  engine: Engine,
  attempt: Attempt,
  workspace: Workspace,
): Promise<Decrypted> {
  const { job, signal } = attempt;
  const input = { path: document.path, sha256: job.inputSha256 ?? '', size: job.inputSize, stamp };
  return withPasswords(
    [...document.secrets, ...run.secrets],
    { file: document.path, id: document.id, signal },
    (passwords) => engine.decrypt({ input, passwords, destination: workspace.destination, signal }),
  );
}

async function publish({ out, context }: Run, item: Item, workspace: Workspace): Promise<void> {
  if (out === undefined) return;
  await exportFile(context, join(out, `${item.document.name}.pdf`), workspace.publish);
  item.exported = true;
}
