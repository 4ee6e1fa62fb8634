import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { withdrawal } from '../../core/api/requests.ts';
import { sleep } from '../../core/clock.ts';
import { JobError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { TRANSITIONS } from '../../core/states.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails } from '../../engine/details.ts';
import { rejectJob } from '../../engine/outcomes.ts';
import { getJob, isDeleted, jobsWithKeys } from '../../engine/queries/jobs.ts';
import { revokeLinks } from './link-queries.ts';
import { listDeliveries } from './queries.ts';

const SEND_WAIT = 30_000;
const POLL = 50;

/** Takes a job back from its recipients. Its signature stays. Once this has answered, nothing more is sent. */
export async function withdraw(context: Context, caller: Caller, { id }: Job, given: string): Promise<Job> {
  const { store, clock } = context;
  const { reason } = parseWith(withdrawal, { reason: given }, 'The withdrawal');
  const job = await store.write(async (tx) =>
    withdrawIn(context, tx, await getJob(tx.db, id), reason, authorOf(context, caller)),
  );
  const isSending = async () =>
    (await store.read((db) => listDeliveries(db, [id]))).some(
      ({ state, recipient }) => recipient && state === 'sending',
    );
  for (
    const until = clock.now() + SEND_WAIT;
    await isSending();
    await sleep(clock, POLL, new AbortController().signal)
  ) {
    if (clock.now() < until) continue;
    throw new JobError(
      'unavailable',
      `Job ${id} is withdrawn and its links are ended, but a server is still being handed one message, which may arrive. Ask again to see it end.`,
    );
  }
  return job;
}

async function withdrawIn(context: Context, tx: Transaction, job: Job, reason: string, author: Author): Promise<Job> {
  if (job.withdrawnAt !== null) return job;
  const { keyring } = context;
  // The reason may name a person, so it is kept only as long as the documents.
  const noted = { ...decryptDetails(keyring, job), ...(!isDeleted(job, 'artifacts') && { withdrawalReason: reason }) };
  const changes = { withdrawnAt: author.now, details: keyring.jobKey(job).encrypt(JSON.stringify(noted)) };
  await update(tx.db, 'jobs', changes, { id: job.id });
  await revokeLinks(tx, job.id, undefined, author.now);
  recordAction(tx, job, { action: 'withdrawn', subject: undefined }, author);
  return stopMessages(context, tx, { ...job, ...changes }, author);
}

/** Names a signed correction on the job that it supersedes, and stops or withdraws that one. */
export async function supersede(context: Context, tx: Transaction, correction: Job): Promise<void> {
  const named = await getJob(tx.db, correction.supersedes ?? '');
  // If that one was rejected, another may have its key by now.
  const newest = (await jobsWithKeys(tx.db, [named.keyDigest])).findLast(({ id }) => id !== correction.id) ?? named;
  const job = { ...newest, supersededBy: correction.id };
  const author = context.worker.author();
  await update(tx.db, 'jobs', { supersededBy: correction.id }, { id: job.id });
  recordAction(tx, job, { action: 'superseded', subject: correction.id }, author);
  if (decryptDetails(context.keyring, correction).withdraws)
    await withdrawIn(context, tx, job, `Job ${correction.id} corrects it.`, author);
  else await stopMessages(context, tx, job, author);
}

/** For a job that is withdrawn or superseded. If it was still waiting for a message, it ends as rejected. */
export async function stopMessages({ keyring }: Context, tx: Transaction, job: Job, author: Author): Promise<Job> {
  const isWithdrawn = job.withdrawnAt !== null;
  for (const { id, recipient, state, finishedAt, withdrawnAt } of await listDeliveries(tx.db, [job.id])) {
    if (recipient === null || withdrawnAt !== null || (finishedAt !== null && !isWithdrawn)) continue;
    // One that is being sent is left to its sender, which will not try it again.
    const ending = state === 'pending' && ({ state: 'failed', error: 'withdrawn', finishedAt: author.now } as const);
    await update(tx.db, 'deliveries', { withdrawnAt: author.now, remindAfter: null, ...ending }, { id });
  }
  if (isWithdrawn ? !TRANSITIONS[job.state].includes('rejected') : job.state !== 'purged') return job;
  const reason = isWithdrawn
    ? 'The job was withdrawn. A correction needs a new key.'
    : `Job ${job.supersededBy} corrects it, so its waiting messages were not sent.`;
  return (await rejectJob(tx, keyring, job, { errorClass: 'withdrawn', reason }, author)) ?? job;
}
