import type { Failure } from '../core/errors.ts';
import type { Context } from './context.ts';
import { rejectJob } from './outcomes.ts';
import { overdueJobs } from './queries/jobs.ts';

export const MISSED_DEADLINE: Failure = {
  errorClass: 'deadline_exceeded',
  reason: 'The job did not finish by its deadline. See its attempts with "chancery jobs show", then submit it again.',
};

const MISSED_DELIVERY: Failure = {
  errorClass: 'deadline_exceeded',
  reason: 'The job is signed, but a required message was not accepted by its deadline. Resend that message.',
};

const PAGE = 500;

/** Rejects every job, parked ones too, that has reached its deadline without an outcome. */
export async function enforceDeadlines({ store, keyring, worker, clock }: Context): Promise<void> {
  for (;;) {
    const overdue = await store.read((db) => overdueJobs(db, clock.now(), PAGE));
    for (const job of overdue) worker.repairs.note(job);
    await Promise.all(
      overdue.map((job) =>
        store.write(
          (tx) => rejectJob(tx, keyring, job, job.resultSha256 ? MISSED_DELIVERY : MISSED_DEADLINE, worker.author()),
          { locks: [job], journal: 'later' },
        ),
      ),
    );
    if (overdue.length < PAGE) return;
  }
}
