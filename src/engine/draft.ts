import canonicalize from 'canonicalize';
import { v7 as uuid } from 'uuid';
import type { Job } from '../adapters/database/schema.ts';
import { JOB_SCHEMA_VERSION } from '../adapters/database/scope.ts';
import { streamingMemory } from '../adapters/decryptors/builtin.ts';
import type { Fingerprint } from '../adapters/threads/input.ts';
import type { Failure } from '../core/errors.ts';
import { jointDigest } from '../core/evidence/statement.ts';
import { policyOf } from '../core/settings/settings.ts';
import { firstReservation } from '../kinds/packet/memory.ts';
import type { Context } from './context.ts';
import type { Details } from './details.ts';

interface Submission {
  tenant: string;
  kind: Job['kind'];
  key: readonly string[];
  /** None if one could not be read. */
  inputs: Fingerprint[];
  details: Details;
  /** What decides the result, besides the inputs. A replay must give the same. */
  content?: object | undefined;
  /** What a worker needs to know to make signed PDFs. */
  order?: object | undefined;
  /** Set if its inputs are in the vault. */
  upload?: Upload | undefined;
  needsProgram?: boolean;
  /** A time, or milliseconds from now. */
  deadline?: string | number | undefined;
  supersedes?: string | undefined;
  /** Of retention, as `name@version`. */
  policy: string;
}

/** An upload is encrypted as it arrives, so its job's id and working key come first. */
export interface Upload {
  jobId: string;
  key: Buffer;
  request: object;
  secrets: object | undefined;
}

export interface Drafted {
  draft: Job;
  /** Why the job is to be rejected as soon as it is accepted. */
  failure?: Failure | undefined;
  warnings?: string[];
}

/** The job that a submission becomes, unless another holds its key. */
export function draftJob({ keyring, settings, worker, clock }: Context, submission: Submission): Job {
  const { tenant, inputs, content, order, upload } = submission;
  const id = upload?.jobId ?? uuid();
  const now = clock.now();
  const keyDigest = keyring.digest(tenant, submission.key);
  const key = keyring.newJobKey(id);
  const workingKey = (order ?? upload) && keyring.newJobKey(id, upload?.key);
  const locked = (value: object | undefined) => (value && workingKey ? workingKey.lock(JSON.stringify(value)) : null);
  return {
    id,
    tenant,
    schemaVersion: JOB_SCHEMA_VERSION,
    kind: submission.kind,
    keyDigest,
    heldKey: keyDigest,
    previousJobId: null,
    state: 'accepted',
    epoch: 0,
    attempt: 0,
    unknownFailures: 0,
    workerId: worker.id,
    needsProgram: submission.needsProgram ? 1 : 0,
    contentDigest: content ? keyring.digest(tenant, ['content', canonicalize(content) ?? '']) : null,
    supersedes: submission.supersedes ?? null,
    order: locked(order),
    request: locked(upload?.request),
    secrets: locked(upload?.secrets),
    memoryBytes: upload ? expectedMemory(submission) : 0,
    inputSha256: inputs.length > 0 ? jointDigest(inputs.map(({ sha256 }) => sha256)) : null,
    inputSize: inputs.reduce((sum, { size }) => sum + size, 0),
    resultSha256: null,
    keyId: null,
    errorClass: null,
    reason: null,
    details: key.lock(JSON.stringify(submission.details)),
    wrappedKey: key.wrapped,
    workingKey: workingKey?.wrapped ?? null,
    artifactKey: order ? keyring.newJobKey(id).wrapped : null,
    acceptedAt: now,
    readyAt: now,
    deadline: deadlineOf(submission.deadline ?? policyOf(settings, tenant).deadline ?? settings.deadline, now),
    updatedAt: now,
    finishedAt: null,
    policy: submission.policy,
    deleted: 0,
  };
}

/** In whole MiB, so that jobs of like size wait in one line. */
function expectedMemory({ kind, inputs }: Submission): number {
  const sizes = inputs.map(({ size }) => size);
  return Math.ceil((kind === 'packet' ? firstReservation(sizes) : streamingMemory(sizes[0] ?? 0)) / 2 ** 20) * 2 ** 20;
}

const deadlineOf = (given: string | number, now: number) =>
  typeof given === 'number' ? now + given : Date.parse(given);

/** Why `draft` is not a replay of the job that holds its key, if it is not. */
export function differenceFrom(holder: Job, draft: Job): string | undefined {
  const sameInput = holder.kind === draft.kind && holder.inputSha256 === draft.inputSha256;
  if (sameInput && holder.contentDigest === draft.contentDigest) return undefined;
  if (draft.kind === 'packet') {
    return `Its key belongs to job ${holder.id}, which has other content. Give a corrected packet a new key, and name this one in "supersedes".`;
  }
  return sameInput
    ? `Job ${holder.id} has this document with other signing options. Use the same ones, or give the document a new id.`
    : `Its id belongs to job ${holder.id}, which has other content. Give this document a new id.`;
}
