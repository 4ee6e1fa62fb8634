import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { update } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { withdrawal } from '../../core/api/requests.ts';
import { sleep } from '../../core/clock.ts';
import { JobError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { Refusal } from '../../core/refusal.ts';
import { TRANSITIONS } from '../../core/states.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails } from '../../engine/details.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { rejectJob } from '../../engine/outcomes.ts';
import { getJob, isDeleted, jobsWithKeys } from '../../engine/queries/jobs.ts';
import { revokeLinks } from './link-queries.ts';
import { listDeliveries } from './queries.ts';
import { hasLiveSender } from './status.ts';

const SEND_WAIT = 30_000;
const POLL = 50;

/** Takes a job back from its recipients. Its signature stays. Once this has answered, nothing more is sent. */
export async function withdraw(context: Context, caller: Caller, { id, keyDigest }: Job, given: string): Promise<Job> {
  const { store, clock } = context;
  const { reason } = parseWith(withdrawal, { reason: given }, 'The withdrawal');
  const job = orThrow(
    await store.write(
      async (tx) => {
        const current = await getJob(tx.db, id);
        const newest = (await jobsWithKeys(tx.db, [current.keyDigest])).at(-1) ?? current;
        if (newest.id !== id && current.withdrawnAt === null)
          return new Refusal(`Job ${id} was rejected, and submitted again as job ${newest.id}. Withdraw that one.`);
        return withdrawIn(context, tx, current, reason, authorOf(context, caller));
      },
      { locks: [keyDigest] },
    ),
  );
  const until = clock.now() + SEND_WAIT;
  while (await isBeingSent(context, id)) {
    if (clock.now() >= until)
      throw new JobError(
        'unavailable',
        `Job ${id} is withdrawn and its links are ended, but a server is still being handed one message, which may arrive. Ask again to see it end.`,
      );
    await sleep(clock, POLL, new AbortController().signal);
  }
  return job;
}

async function isBeingSent(context: Context, jobId: string): Promise<boolean> {
  for (const row of await context.store.read((db) => listDeliveries(db, [jobId])))
    if (row.recipient && row.state === 'sending' && (await hasLiveSender(context, row))) return true;
  return false;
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
  const author = context.worker.author();
  let withdraws = false;
  // A correction that is itself corrected while unsigned may never be signed, so this one does its work too.
  for (let later = correction; later.supersedes !== null; ) {
    const named = await getJob(tx.db, later.supersedes);
    // If that one was rejected, another may have its key by now.
    const newest = (await jobsWithKeys(tx.db, [named.keyDigest])).findLast(({ id }) => id !== correction.id) ?? named;
    if (later !== correction && newest.supersededBy !== null) return;
    const job = { ...newest, supersededBy: correction.id };
    await update(tx.db, 'jobs', { supersededBy: correction.id }, { id: job.id });
    recordAction(tx, job, { action: 'superseded', subject: correction.id }, author);
    withdraws ||= decryptDetails(context.keyring, later).withdraws === true;
    if (withdraws) await withdrawIn(context, tx, job, `Job ${correction.id} corrects it.`, author);
    else await stopMessages(context, tx, job, author);
    if (job.resultSha256 !== null) return;
    later = job;
  }
}

/** For a job that is withdrawn or superseded. If it was still waiting for a message, it ends as rejected. */
export async function stopMessages({ keyring }: Context, tx: Transaction, job: Job, author: Author): Promise<Job> {
  const isWithdrawn = job.withdrawnAt !== null;
  for (const { id, recipient, state, finishedAt, withdrawnAt } of await listDeliveries(tx.db, [job.id])) {
    const isStopped = withdrawnAt !== null && state !== 'pending';
    if (recipient === null || isStopped || (finishedAt !== null && !isWithdrawn)) continue;
    // One that is being sent is left to its sender, which will not try it again.
    const ending = state === 'pending' && ({ state: 'failed', error: 'withdrawn', finishedAt: author.now } as const);
    await update(tx.db, 'deliveries', { withdrawnAt: withdrawnAt ?? author.now, remindAfter: null, ...ending }, { id });
  }
  if (isWithdrawn ? !TRANSITIONS[job.state].includes('rejected') : job.state !== 'purged') return job;
  const reason = isWithdrawn
    ? 'The job was withdrawn. A correction needs a new key.'
    : `Job ${job.supersededBy} corrects it, so its waiting messages were not sent.`;
  return (await rejectJob(tx, keyring, job, { errorClass: 'withdrawn', reason }, author)) ?? job;
}
