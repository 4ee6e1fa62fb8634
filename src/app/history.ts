import { type AuditEvent, listEvents } from '../adapters/database/events.ts';
import type { DocumentSignerCall, Job, SignerCall } from '../adapters/database/schema.ts';
import type { DeliveryRow } from '../adapters/database/service-schema.ts';
import type { Timeline } from '../core/api/inspection.ts';
import type { Delivery, Job as JobResource } from '../core/api/resources.ts';
import type { Manifest } from '../core/api/retention.ts';
import { isoOrNull, isoTime } from '../core/clock.ts';
import type { ErrorClass } from '../core/errors.ts';
import type { ByState, State } from '../core/states.ts';
import type { Context } from '../engine/context.ts';
import { type Details, decryptDetails, decryptKey, decryptReason } from '../engine/details.ts';
import { listAttempts } from '../engine/queries/attempts.ts';
import { isSigned, listDocumentSignerCalls, listSignerCalls } from '../engine/queries/signatures.ts';
import { type Artifact, type DocumentLoss, describeOutputs, outputDescriptions } from '../engine/signing/outputs.ts';
import { listDeliveries } from '../features/delivery/queries.ts';
import { describeDelivery, wereReached } from '../features/delivery/status.ts';
import { loadManifest } from '../features/retention/manifest.ts';

export type JobSummary = SummaryFields & ByState<{ keyId: string }>;
export type ListedJob = JobSummary & Pick<HistoryFields, 'reached'>;
export type JobHistory = JobSummary & HistoryFields;

interface SummaryFields {
  id: string;
  kind: 'seal' | 'packet';
  state: State;
  /** Where the input was when the job was accepted. */
  file: string;
  /** A packet's key; or the id that a sealed document was given, or else its SHA-256. */
  key: string | string[] | null;
  reference: string | null;
  errorClass: ErrorClass | null;
  reason: string | null;
  inputSha256: string | null;
  resultSha256: string | null;
  /** The key of the committed signature. Null if there is none. */
  keyId: string | null;
  /** The rejected job that this one was resubmitted after. */
  previousJobId: string | null;
  /** The job that this one corrects. */
  supersedes: string | null;
  /** The newest signed job that corrects this one. */
  supersededBy: string | null;
  withdrawnAt: string | null;
  withdrawalReason: string | null;
  acceptedAt: string;
  updatedAt: string;
  deadline: string;
}

interface HistoryFields {
  attempts: (Timeline['attempts'][number] & { leaseUntil: string })[];
  /** Whether all its required recipients have been reached. Null if it has none yet. */
  reached: boolean | null;
  signerCalls: { attempt: number; keyId: string; idempotencyKey: string; calledAt: string }[];
  /** One for each PDF that went to the signer. */
  documentSignerCalls: HistoryFields['signerCalls'];
  /** A packet's inputs. */
  manifest: NonNullable<Details['manifest']>;
  artifacts: Artifact[];
  losses: DocumentLoss[];
  warnings: string[];
  deliveries: Delivery[];
  events: AuditEvent[];
  lastEvent: AuditEvent | null;
  signaturePresent: boolean;
  retention: Manifest;
}

export function summarise({ keyring }: Context, job: Job): JobSummary {
  const { id, kind, state, errorClass, inputSha256, resultSha256, keyId, previousJobId, supersedes } = job;
  const details = decryptDetails(keyring, job);
  return {
    id,
    kind,
    state,
    file: details.path,
    key: decryptKey(keyring, job),
    reference: details.reference ?? null,
    errorClass,
    reason: decryptReason(keyring, job),
    inputSha256,
    resultSha256,
    keyId,
    previousJobId,
    supersedes,
    supersededBy: job.supersededBy,
    withdrawnAt: isoOrNull(job.withdrawnAt),
    withdrawalReason: details.withdrawalReason ?? null,
    acceptedAt: isoTime(job.acceptedAt),
    updatedAt: isoTime(job.updatedAt),
    deadline: isoTime(job.deadline),
  } as JobSummary;
}

export async function history(context: Context, job: Job): Promise<JobHistory> {
  const found = await context.store.read(async (db) => ({
    ...summarise(context, job),
    attempts: (await listAttempts(db, job.id)).map((attempt) => ({
      number: attempt.number,
      workerId: attempt.workerId,
      startedAt: isoTime(attempt.startedAt),
      leaseUntil: isoTime(attempt.leaseUntil),
      memoryBytes: attempt.memoryBytes,
      endedAt: isoOrNull(attempt.endedAt),
      errorClass: attempt.errorClass,
      reason: decryptReason(context.keyring, job, attempt.reason),
      purgeError: attempt.purgeError,
      purgedAt: isoOrNull(attempt.purgedAt),
    })),
    signerCalls: (await listSignerCalls(db, job.id)).map(callOf),
    documentSignerCalls: (await listDocumentSignerCalls(db, job.id)).map(callOf),
    manifest: decryptDetails(context.keyring, job).manifest ?? [],
    ...describeOutputs(context, job, (await outputDescriptions(db, [job.id]))[0]?.description),
    ...describeDeliveries(context, job, await listDeliveries(db, [job.id])),
    events: await listEvents(db, job.id),
    signaturePresent: isSigned(job),
    retention: await loadManifest(db, job),
  }));
  return { ...found, lastEvent: found.events.at(-1) ?? null };
}

function describeDeliveries(context: Context, job: Job, all: DeliveryRow[]) {
  const own = all.filter(({ jobId }) => jobId === job.id);
  return { reached: wereReached(own), deliveries: own.map((row) => describeDelivery(context, job, row)) };
}

function callOf({ attempt, keyId, idempotencyKey, calledAt }: SignerCall | DocumentSignerCall) {
  return { attempt, keyId, idempotencyKey, calledAt: isoTime(calledAt) };
}

/** Jobs as the API shows them: without paths, and with their artifacts and deliveries. */
export async function describeJobs(context: Context, jobs: Job[]): Promise<JobResource[]> {
  const ids = jobs.filter(({ resultSha256, finishedAt }) => resultSha256 ?? finishedAt).map(({ id }) => id);
  const [outputs, deliveries] =
    ids.length === 0
      ? [[], []]
      : await context.store.read((db) => Promise.all([outputDescriptions(db, ids), listDeliveries(db, ids)]));
  return jobs.map((job) => {
    const { file: _, ...summary } = summarise(context, job);
    return {
      ...summary,
      documents: decryptDetails(context.keyring, job).manifest ?? [],
      ...describeOutputs(context, job, outputs.find(({ jobId }) => jobId === job.id)?.description),
      ...describeDeliveries(context, job, deliveries),
    };
  });
}

export async function describeJob(context: Context, job: Job): Promise<JobResource> {
  return (await describeJobs(context, [job]))[0] as JobResource;
}
