import type { ErrorClass } from '../lifecycle/errors.ts';
import type { State, Step } from '../lifecycle/states.ts';
import type { EventRow, Job } from './schema.ts';
import type { Db, Transaction } from './store.ts';

/** What can be done with a job, besides changing its state. */
export type Action =
  | 'downloaded'
  | 'granted'
  | 'storage_attested_gone'
  | 'link_made'
  | 'link_revoked'
  | 'delivery_requested'
  | 'sent'
  | 'send_unknown'
  | 'send_failed'
  | 'reported_delivered'
  | 'reported_bounced';

/** One transition, or one action. It holds no name, path, password or text of a document. */
export interface AuditEvent {
  /** Only an event that is no transition has these two. Its `from` and `to` are null. */
  action?: Action;
  /** The id of the link, grant or delivery, or the digest of the artifact. */
  subject?: string;
  actor: string;
  algorithm: 'ed25519' | null;
  attempt: number;
  /** The keyed digest of the business key. */
  documentId: string;
  errorClass: ErrorClass | null;
  from: State | null;
  inputSha256: string | null;
  jobId: string;
  keyId: string | null;
  outputSha256: string | null;
  reasonCode: string | null;
  schemaVersion: number;
  tenant: string;
  time: string;
  to: State | null;
}

/** Who changes a job, and when. */
export interface Author {
  actor: string;
  now: number;
}

interface Deed {
  action: Action;
  subject: string;
  reasonCode?: string | undefined;
}

export function recordDeed(tx: Transaction, job: Job, deed: Deed, author: Author): void {
  tx.events.push(eventRow(job, null, deed, author));
}

/** The keys are in order and the values are ASCII, so the text is canonical under RFC 8785. */
export function eventRow(job: Job, from: State | null, step: Step | Deed, { actor, now }: Author): EventRow {
  const deed = 'action' in step ? step : undefined;
  const transition = 'to' in step ? step : undefined;
  const event: AuditEvent = {
    action: deed?.action,
    actor,
    algorithm: job.keyId === null ? null : 'ed25519',
    attempt: job.attempt,
    documentId: job.keyDigest,
    errorClass: transition?.errorClass ?? null,
    from,
    inputSha256: job.inputSha256,
    jobId: job.id,
    keyId: job.keyId,
    outputSha256: job.resultSha256,
    reasonCode: step.reasonCode ?? null,
    schemaVersion: job.schemaVersion,
    subject: deed?.subject,
    tenant: job.tenant,
    time: new Date(transition?.at ?? now).toISOString(),
    to: transition?.to ?? null,
  };
  return { tenant: job.tenant, schemaVersion: job.schemaVersion, jobId: job.id, body: JSON.stringify(event) };
}

export function eventsAfter(db: Db, tenant: string, sequence: number, limit: number) {
  return db
    .selectFrom('events')
    .select(['sequence', 'body'])
    .where('tenant', '=', tenant)
    .where('sequence', '>', sequence)
    .orderBy('sequence')
    .limit(limit)
    .execute();
}

export async function eventsOf(db: Db, jobId: string): Promise<AuditEvent[]> {
  const rows = await db.selectFrom('events').select('body').where('jobId', '=', jobId).orderBy('sequence').execute();
  return rows.map(({ body }) => JSON.parse(body));
}
