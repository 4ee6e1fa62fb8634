import type { Job } from '../adapters/database/schema.ts';
import type { Transaction } from '../adapters/database/store.ts';
import type { Fingerprint } from '../adapters/threads/input.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import type { SecretRef } from '../core/api/submission.ts';
import type { Failure } from '../core/errors.ts';
import type { Statement } from '../core/evidence/statement.ts';
import type { State } from '../core/states.ts';
import type { Attempt, AttemptPlan } from './attempt.ts';
import type { AttemptIO } from './attempt-io.ts';
import type { Context } from './context.ts';
import type { Details } from './details.ts';
import type { SignatureSpec } from './signing/choice.ts';
import type { Outputs } from './signing/outputs.ts';

/** What a job makes. Only `kinds/` knows one kind from another. */
export interface JobKind<Request extends JobRequest = JobRequest> {
  name: Job['kind'];
  /** The state that follows `decrypted`. */
  afterDecryption: State;
  /** Whether a worker with the disk workspace decrypts it to disk. */
  usesDisk: boolean;
  /** Whether its statement names files, and so is stored encrypted. */
  hasPrivateStatement: boolean;
  /** Whether a request that cannot be met becomes a rejected job. Otherwise it is refused, and leaves no job. */
  storesInvalidAsRejected: boolean;

  /** From the request as it was written, so that a change of the defaults never turns a replay into a conflict. */
  identify(request: Request, origin: Origin): Identity;
  /** Other spellings of the request's content under which `holder` may be the same job. */
  equivalents?(context: Context, request: Request, holder: Job): object[];
  /** What to tell someone whose key belongs to `holder`. */
  explainConflict(holder: Job, hasSameInputs: boolean): string;
  references(request: Request): References;
  /** The request with other secrets, and without paths. */
  withSecrets(request: Request, secrets: SecretRefs): Request;
  /** Fills in the defaults and looks up the names. Throws a `JobError` if the request cannot be met. */
  resolve(context: Context, request: Request, origin: Origin): Promise<Resolved>;
  /** Whether it asks for something of this kind's own that a worker of schema version 1 would refuse or pass over. */
  needsVersion2?(request: Request): boolean;
  /** The memory that inputs of these sizes are expected to need. */
  memoryFor(sizes: number[]): number;
  plan: Planner;
}

/** What the requests of all kinds have. */
export interface JobRequest {
  /** A time, or milliseconds from now. */
  deadline?: string | number | undefined;
  retention?: string | undefined;
  /** The people or contracts that it is about. */
  subjects?: string[] | undefined;
  recipients?: { address: string; remindAfter?: number | undefined }[] | undefined;
  /** The key of the job that it corrects, and whether that job is to be withdrawn. */
  supersedes?: string[] | undefined;
  withdraw?: boolean | undefined;
  remindAfter?: number | undefined;
}

export interface Origin {
  tenant: string;
  /** Absolute, or empty if the request has no file. */
  path: string;
  /** One a document: what it is, or why it cannot be read. */
  inputs: (Fingerprint | Failure)[];
  /** Where the service that took the request can be reached. */
  baseUrl: string | undefined;
}

export interface Identity {
  key: readonly string[];
  /** What decides the result, besides the inputs. A replay must give the same. */
  content: object | undefined;
  details: Details;
}

export interface SecretRefs {
  /** One a document. */
  passwords: (SecretRef | undefined)[];
  protect?: SecretRef | undefined;
}

/** What a request names. */
export interface References extends SecretRefs {
  documentIds: string[];
  signer: string | undefined;
}

export interface Resolved {
  /** What a worker needs to know to make signed PDFs, if the job has any. */
  spec?: { signature: SignatureSpec } | undefined;
  warnings?: string[];
  /** Why the job is to be rejected as soon as it is accepted. */
  failure?: Failure | undefined;
}

/** Says what one attempt reserves, and what it does. `earlier` is the statement that last went to the signer. */
export type Planner = (
  context: Context,
  job: Job,
  io: AttemptIO,
  earlier: Statement | undefined,
) => Promise<AttemptPlan & { produce(attempt: Attempt, workspace: Workspace): Promise<UnsignedResult> }>;

/** A result that lacks only its signed statement. */
export interface UnsignedResult {
  describe(common: { jobId: string; tenant: string; time: string; keyId: string }): Statement;
  outputs?: Outputs | undefined;
  /** Stores whatever the statement's digests are of. */
  store?: ((tx: Transaction) => Promise<void>) | undefined;
}
