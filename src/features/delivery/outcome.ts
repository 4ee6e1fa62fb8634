import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { decryptSpec } from '../../engine/details.ts';
import { rejectJob } from '../../engine/outcomes.ts';
import { advance, getJob } from '../../engine/queries/jobs.ts';
import { addDeliveries, listDeliveries } from './queries.ts';
import { deliveryTo, type ResolvedRecipient } from './recipients.ts';
import { isRecipient, notify } from './status.ts';
import { stopMessages } from './withdraw.ts';

/** The deliveries that a job was submitted with. */
export function planDeliveries(context: Context, job: Job) {
  const recipients = decryptSpec<{ recipients?: ResolvedRecipient[] }>(context.keyring, job)?.recipients ?? [];
  const rows = recipients.map((recipient) => deliveryTo(context, job, recipient, recipient.required !== false));
  async function save(tx: Transaction, purged: Job): Promise<Job> {
    if (rows.length === 0) return purged;
    await addDeliveries(tx, rows);
    // It may have been withdrawn or corrected since its attempt began.
    const current = await getJob(tx.db, job.id);
    if (current.withdrawnAt === null && current.supersededBy === null) return purged;
    return stopMessages(context, tx, current, context.worker.author());
  }
  return { isAwaited: rows.some(({ required }) => required), save };
}

/** A job is delivered when its last required recipient has accepted, and rejected when one never will. */
export async function conclude(context: Context, tx: Transaction, job: Job, { id }: DeliveryRow): Promise<void> {
  const { keyring, worker, clock } = context;
  const recipients = (await listDeliveries(tx.db, [job.id])).filter(isRecipient);
  const ended = recipients.find((row) => row.id === id);
  if (!ended || ended.withdrawnAt !== null) return;
  if (ended.state === 'failed') await notify(context, tx, job, 'delivery.failed', id);
  if (!ended.required || job.state !== 'purged') return;
  if (ended.state === 'failed') {
    const errorClass = clock.now() >= job.deadline ? 'deadline_exceeded' : 'delivery_failed';
    await rejectJob(tx, keyring, job, { errorClass, reason: explain(ended) }, worker.author());
  } else if (recipients.every(({ required, state }) => !required || state === 'accepted')) {
    await advance(tx, job, [{ to: 'delivered' }], worker.author());
  }
}

function explain({ channel, error }: DeliveryRow): string {
  if (error === 'document_missing')
    return `A required ${channel} was not sent, since the vault lacks the signed documents. Restore them from a backup, then resend it.`;
  const remedy =
    error === 'too_large_to_attach'
      ? 'ask for a further delivery, without "attach"'
      : 'resend it, to a corrected address if need be';
  return `A required ${channel} was not accepted (${error}). The signed documents are kept: ${remedy}.`;
}
