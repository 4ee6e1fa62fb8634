import type { ErrorClass } from '../../core/errors.ts';
import type { Action, Operation, RetentionClass } from '../../core/model.ts';
import type { State, Step } from '../../core/states.ts';
import type { EventRow, Job } from './schema.ts';
import { scopeOf } from './scope.ts';
import type { Db, Transaction } from './store.ts';

/** One transition, or one action. It holds no name, path, password or text of a document. */
export interface AuditEvent extends Partial<Deletion> {
  /** Only an event that is no transition has these two. Its `from` and `to` are null. */
  action?: Action | Operation;
  /** The id of the link, grant or delivery, or the digest of the artifact. */
  subject?: string;
  actor: string;
  algorithm: 'ed25519' | null;
  attempt: number;
  /** The keyed digest of the business key. */
  documentId: string | null;
  errorClass: ErrorClass | null;
  from: State | null;
  inputSha256: string | null;
  /** Null for an operation. */
  jobId: string | null;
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

interface Deletion {
  retentionClass: RetentionClass;
  policy: string;
  layer: string;
  /** Of the events that have expired. */
  positions: number[];
}

export interface AuditAction<Name = Action> extends Partial<Deletion> {
  action: Name;
  subject?: string | undefined;
  reasonCode?: string | undefined;
}

export function recordAction(tx: Transaction, job: Job, auditAction: AuditAction, author: Author): void {
  tx.events.push(eventRow(job, null, auditAction, author));
}

export function recordOperation(
  tx: Transaction,
  tenant: string,
  auditAction: AuditAction<Operation>,
  author: Author,
): void {
  const nobody = { id: null, attempt: 0, keyDigest: null, keyId: null, inputSha256: null, resultSha256: null };
  tx.events.push(eventRow({ ...nobody, ...scopeOf(tenant) }, null, auditAction, author));
}

type About = Pick<Job, 'tenant' | 'schemaVersion' | 'attempt' | 'keyId' | 'inputSha256' | 'resultSha256'> &
  Record<'id' | 'keyDigest', string | null> &
  Partial<Pick<Job, 'policy'>>;

/** The keys are in order and the values are ASCII, so the text is canonical under RFC 8785. */
export function eventRow(
  job: About,
  from: State | null,
  step: Step | AuditAction<Action | Operation>,
  { actor, now }: Author,
): EventRow {
  const auditAction = 'action' in step ? step : undefined;
  const transition = 'to' in step ? step : undefined;
  const event: AuditEvent = {
    action: auditAction?.action,
    actor,
    algorithm: job.keyId === null ? null : 'ed25519',
    attempt: job.attempt,
    documentId: job.keyDigest,
    errorClass: transition?.errorClass ?? null,
    from,
    inputSha256: job.inputSha256,
    jobId: job.id,
    keyId: job.keyId,
    layer: auditAction?.layer,
    outputSha256: job.resultSha256,
    policy: transition && from === null ? job.policy : auditAction?.policy,
    positions: auditAction?.positions,
    reasonCode: step.reasonCode ?? null,
    retentionClass: auditAction?.retentionClass,
    schemaVersion: job.schemaVersion,
    subject: auditAction?.subject,
    tenant: job.tenant,
    time: new Date(transition?.at ?? now).toISOString(),
    to: transition?.to ?? null,
  };
  return { tenant: job.tenant, schemaVersion: job.schemaVersion, jobId: job.id ?? '', body: JSON.stringify(event) };
}

export function eventsAfter(db: Db, tenant: string, sequence: number, limit: number) {
  return db
    .selectFrom('events')
    .select(['sequence', 'position', 'jobId', 'body'])
    .where('tenant', '=', tenant)
    .where('sequence', '>', sequence)
    .orderBy('sequence')
    .limit(limit)
    .execute();
}

export function listEventRows(db: Db, jobId: string) {
  return db.selectFrom('events').select(['position', 'body']).where('jobId', '=', jobId).orderBy('position').execute();
}

export async function listEvents(db: Db, jobId: string): Promise<AuditEvent[]> {
  return (await listEventRows(db, jobId)).map(({ body }) => JSON.parse(body));
}

/** The database allows this only once the job is marked. */
export async function removeEvents(db: Db, jobId: string, positions: number[]): Promise<void> {
  for (let start = 0; start < positions.length; start += 1000) {
    const some = positions.slice(start, start + 1000);
    await db.deleteFrom('events').where('jobId', '=', jobId).where('position', 'in', some).execute();
  }
}
