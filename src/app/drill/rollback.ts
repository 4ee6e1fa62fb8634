import { existsSync } from 'node:fs';
import { getJob } from '../../engine/queries/jobs.ts';
import { reconcile } from '../../engine/reconcile.ts';
import { history } from '../history.ts';
import { ensure, ensureDelivered, type Stage } from './stage.ts';
import { stall } from './stall.ts';

/** A release is withdrawn in the middle of two jobs: one has committed, and the other has not. */
export async function rollbackReconciliation(stage: Stage): Promise<string> {
  const { context } = stage;
  const show = async ({ jobId }: { jobId: string }) =>
    history(context, await context.store.read((db) => getJob(db, jobId)));
  const specimens = [await stage.specimen(), await stage.specimen()] as const;
  const signed = await stall(stage, specimens[0], 'committed');
  const unsigned = await stall(stage, specimens[1], 'decrypted');
  await Promise.all([signed.abandon(), unsigned.abandon()]);

  await reconcile(context);
  const [finished, queued] = [await show(signed), await show(unsigned)];
  ensure(finished.state === 'delivered', `A committed job was left ${finished.state}, and not finished.`);
  ensure(queued.state === 'accepted', `An unsigned job was left ${queued.state}, and not queued again.`);
  ensure(![signed, unsigned].some(({ file }) => file && existsSync(file)), 'Plaintext outlasted the repair.');

  const [replay, retry] = await stage.seal([...specimens]);
  ensureDelivered(replay);
  ensureDelivered(retry);
  ensure(replay.replayed && retry.jobId === unsigned.jobId, 'Running the batch again did not take up its jobs.');

  const { failure } = await unsigned.wake();
  ensure(failure?.errorClass === 'lease_lost', 'The old worker was not fenced out when it woke.');
  for (const { signerCalls, state } of [await show(signed), await show(unsigned)])
    ensure(
      state === 'delivered' && signerCalls.length === 1,
      `A job is ${state} after ${signerCalls.length} signer calls.`,
    );
  return 'A committed job was finished without the signer, and an unsigned one was retried. Its old worker was fenced out.';
}
