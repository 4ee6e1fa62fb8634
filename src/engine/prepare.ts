import canonicalize from 'canonicalize';
import { v7 as uuid } from 'uuid';
import type { Job } from '../adapters/database/schema.ts';
import type { Input } from '../adapters/threads/input.ts';
import { classify, type Failure, isOutage, JobError } from '../core/errors.ts';
import { jointDigest } from '../core/evidence/statement.ts';
import { policyOf } from '../core/settings/settings.ts';
import type { Context } from './context.ts';
import { findSuperseded } from './corrections.ts';
import type { Identity, JobKind, JobRequest, Origin, Resolved } from './kind.ts';
import type { Uploaded } from './queries/objects.ts';
import { checkEntitlements, encryptUpload } from './request.ts';
import { type Term, termsOf } from './terms.ts';
import type { Upload } from './upload.ts';

/** A request and its inputs, which are files of this host or uploads in the vault. */
export type Submission = LocalSubmission | UploadedSubmission;

interface Common {
  kind: JobKind;
  request: JobRequest;
  /** The digests of the zips and mails that its input came in, from the outermost. */
  containers?: string[] | undefined;
  /** Why it is to be rejected as soon as it is accepted. */
  failure?: Failure | undefined;
}

export interface LocalSubmission extends Common {
  /** Of the input, or of the request's own file. Empty if it has none. */
  path: string;
  inputs: (Input | Failure)[];
  needsProgram?: boolean;
  upload?: undefined;
}

export interface UploadedSubmission extends Common {
  upload: Upload;
  inputs: Uploaded[];
  /** Tried on every document. */
  passwords: string[];
}

/** The job that a submission becomes, unless another holds its key. */
export interface Candidate extends Pick<Resolved, 'failure'> {
  submission: Submission;
  job: Job;
  terms: Term[];
  warnings: string[];
}

/** Checks submissions, and gives each its job. Nothing is written. */
export function prepareJobs(context: Context, tenant: string, submissions: Submission[], baseUrl?: string) {
  const policies = new Map<string | undefined, Promise<string>>();
  function choosePolicy(name?: string): Promise<string> {
    const policy = policies.get(name) ?? context.hooks.choosePolicy(context, tenant, name);
    policies.set(name, policy);
    return policy;
  }

  async function prepare(submission: Submission): Promise<Candidate> {
    const { kind, request, inputs, upload } = submission;
    const origin = { tenant, path: upload ? '' : submission.path, inputs, baseUrl };
    if (upload) checkEntitlements(context, tenant, kind.references(request));
    let policy: string | undefined;
    let resolved: Resolved;
    let corrected: Awaited<ReturnType<typeof findSuperseded>>;
    const identity = kind.identify(request, origin);
    try {
      policy = await choosePolicy(request.retention);
      resolved = await kind.resolve(context, request, origin);
      corrected = await findSuperseded(context, tenant, identity.key, request);
    } catch (error) {
      if (!kind.storesInvalidAsRejected || !(error instanceof JobError) || isOutage(error)) throw error;
      resolved = { failure: classify(error) };
    }
    const { spec, failure = submission.failure, warnings = [] } = resolved;
    if (upload && spec) await context.signers.check([spec.signature.signer]);
    policy ??= await choosePolicy();
    const job = newJob(context, submission, origin, { ...identity, spec, policy, supersedes: corrected?.id ?? null });
    const terms = termsOf(context, tenant, identity.details, request);
    return { submission, job, terms, failure, warnings: warnings.concat(corrected?.warning ?? []) };
  }
  return Promise.all(submissions.map(prepare));
}

export const digestContent = ({ keyring }: Context, tenant: string, content: object): string =>
  keyring.digest(tenant, ['content', canonicalize(content) ?? '']);

/** A worker of version 1 names no container, has no key to decrypt with, stops no superseded job, and reminds nobody. */
function schemaVersionOf({ settings }: Context, tenant: string, { kind, request, containers }: Submission): number {
  const { supersedes, recipients = [] } = request;
  const hasKeys = policyOf(settings, tenant).decryptKeys.length > 0;
  const reminds = [request, ...recipients].some(({ remindAfter }) => remindAfter);
  return containers?.length || hasKeys || supersedes || reminds || kind.needsVersion2?.(request) ? 2 : 1;
}

type Settled = Identity & Pick<Resolved, 'spec'> & Pick<Job, 'policy' | 'supersedes'>;

function newJob(context: Context, submission: Submission, origin: Origin, settled: Settled): Job {
  const { keyring, settings, worker, clock } = context;
  const { kind, request, upload } = submission;
  const { tenant } = origin;
  const { key, content, details, spec, policy, supersedes } = settled;
  const readable = origin.inputs.filter((input) => 'sha256' in input);
  const inputs = readable.length === origin.inputs.length ? readable : [];
  const id = upload?.jobId ?? uuid();
  const now = clock.now();
  const deadline = request.deadline ?? policyOf(settings, tenant).deadline ?? settings.deadline;
  const keyDigest = keyring.digest(tenant, key);
  const jobKey = keyring.newJobKey(id);
  const workingKey = (spec ?? upload) && keyring.newJobKey(id, upload?.key);
  return {
    id,
    tenant,
    schemaVersion: schemaVersionOf(context, tenant, submission),
    kind: kind.name,
    keyDigest,
    heldKey: keyDigest,
    previousJobId: null,
    state: 'accepted',
    epoch: 0,
    attempt: 0,
    unknownFailures: 0,
    workerId: worker.id,
    needsProgram: !upload && submission.needsProgram ? 1 : 0,
    contentDigest: content ? digestContent(context, tenant, content) : null,
    supersedes,
    supersededBy: null,
    withdrawnAt: null,
    indexed: 1,
    order: spec && workingKey ? workingKey.encrypt(JSON.stringify(spec)) : null,
    ...(upload && workingKey ? encryptUpload(workingKey, submission) : { request: null, secrets: null }),
    // In whole MiB, so that jobs of like size wait in one line.
    memoryBytes: upload ? Math.ceil(kind.memoryFor(inputs.map(({ size }) => size)) / 2 ** 20) * 2 ** 20 : 0,
    inputSha256: inputs.length > 0 ? jointDigest(inputs.map(({ sha256 }) => sha256)) : null,
    inputSize: inputs.reduce((sum, { size }) => sum + size, 0),
    resultSha256: null,
    keyId: null,
    errorClass: null,
    reason: null,
    details: jobKey.encrypt(
      JSON.stringify({ ...details, withdraws: request.withdraw, containers: submission.containers }),
    ),
    wrappedKey: jobKey.wrapped,
    workingKey: workingKey?.wrapped ?? null,
    artifactKey: spec ? keyring.newJobKey(id).wrapped : null,
    acceptedAt: now,
    readyAt: now,
    deadline: typeof deadline === 'number' ? now + deadline : Date.parse(deadline),
    updatedAt: now,
    finishedAt: null,
    policy,
    deleted: 0,
  };
}
