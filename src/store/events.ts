import type { ErrorClass } from '../lifecycle/errors.ts';
import type { State, Step } from '../lifecycle/states.ts';
import type { EventRow, Job } from './schema.ts';
import type { Db } from './store.ts';

/** One transition. It holds no name, path, password or text of a document. */
export interface AuditEvent {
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
  to: State;
}

/** Who changes a job, and when. */
export interface Author {
  actor: string;
  now: number;
}

/** The keys are in order and the values are ASCII, so the text is canonical under RFC 8785. */
export function eventRow(job: Job, from: State | null, step: Step, { actor, now }: Author): EventRow {
  const event: AuditEvent = {
    actor,
    algorithm: job.keyId === null ? null : 'ed25519',
    attempt: job.attempt,
    documentId: job.keyDigest,
    errorClass: step.errorClass ?? null,
    from,
    inputSha256: job.inputSha256,
    jobId: job.id,
    keyId: job.keyId,
    outputSha256: job.resultSha256,
    reasonCode: step.reasonCode ?? null,
    schemaVersion: job.schemaVersion,
    tenant: job.tenant,
    time: new Date(step.at ?? now).toISOString(),
    to: step.to,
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
