import type { Generated } from 'kysely';
import type { ErrorClass } from '../../core/errors.ts';
import type { State } from '../../core/states.ts';
import type { AuditTables } from './audit-schema.ts';
import type { MonitoringTables } from './measures.ts';
import type { Scoped } from './scope.ts';
import type { ServiceTables } from './service-schema.ts';

export interface Job extends Scoped {
  id: string;
  kind: 'seal' | 'packet';
  /** The keyed digest of the business key. */
  keyDigest: string;
  /** The same, unique, until the job is rejected without a signature and so gives the key up. */
  heldKey: string | null;
  previousJobId: string | null;
  state: State;
  /** Raised by each claim, takeover and outside rejection. Every write compares it. */
  epoch: number;
  attempt: number;
  unknownFailures: number;
  /** Who submitted the job, or last claimed it. */
  workerId: string;
  /** 1 if only a process that has the user's program may claim it. */
  needsProgram: 0 | 1;
  /** A keyed digest of what else decides the result: a packet's JSON, or how a seal is to be signed. */
  contentDigest: string | null;
  /** The job that this one corrects. */
  supersedes: string | null;
  /** The newest signed job that corrects this one. */
  supersededBy: string | null;
  withdrawnAt: number | null;
  /** Null until its `terms` are stored, as for the jobs of an earlier release. */
  indexed: 1 | null;
  /** Encrypted under the working key: what is to be made. */
  order: string | null;
  /** Encrypted under the working key: what was uploaded. A job that has it can be claimed by any worker. */
  request: string | null;
  /** Encrypted under the working key: the passwords that came with it. The commit or rejection destroys them. */
  secrets: string | null;
  /** What an upload is expected to need, or what an earlier attempt found that it needs. */
  memoryBytes: number;
  /** Of several inputs or results, the digest is that of their digests, one a line. */
  inputSha256: string | null;
  inputSize: number;
  /** Set by the commit, like `keyId`. */
  resultSha256: string | null;
  keyId: string | null;
  errorClass: ErrorClass | null;
  /** Encrypted. */
  reason: string | null;
  /** Encrypted JSON: the file's path and the caller's id. */
  details: string;
  wrappedKey: string;
  /** For inputs and intermediates. Null if the job has none, or no longer. */
  workingKey: string | null;
  /** The same for signed artifacts. */
  artifactKey: string | null;
  acceptedAt: number;
  /** The queue is the jobs in `accepted` whose time has come, so enqueuing cannot be parted from the job. */
  readyAt: number;
  deadline: number;
  updatedAt: number;
  /** Also the anchor of its retention. */
  finishedAt: number | null;
  /** Of retention, as `name@version`. */
  policy: string;
  /** A bit for each class whose deletion has begun. */
  deleted: number;
}

/** A lease, a reservation and the places where plaintext may be. Rows stay as history. */
export interface AttemptRow extends Scoped {
  id: string;
  jobId: string;
  /** Null where a recorded result is only reproduced. */
  number: number | null;
  epoch: number;
  workerId: string;
  /** Only a process of this host can reach its temporary paths. */
  hostId: string;
  startedAt: number;
  leaseUntil: number;
  memoryBytes: number;
  diskBytes: number;
  directory: string | null;
  /** Encrypted: the temporary name of an export. */
  draft: string | null;
  endedAt: number | null;
  errorClass: ErrorClass | null;
  /** Encrypted. */
  reason: string | null;
  /** The code of the last failed purge. It stays once a later one succeeds. */
  purgeError: string | null;
  /** Until this is set, the plaintext may exist and its bytes are reserved. */
  purgedAt: number | null;
  /** Who attested that its host's storage is gone, in place of a purge. */
  attestedBy: string | null;
}

export interface SignerCall extends Scoped {
  jobId: string;
  attempt: number;
  keyId: string;
  idempotencyKey: string;
  /** The exact text that is signed. A packet's is encrypted, since it names files. It is emptied when the job's events expire. */
  statement: string;
  calledAt: number;
}

export interface SignatureRow extends Scoped {
  jobId: string;
  keyDigest: string;
  /** With `jobId`, the signer call that gave it. */
  attempt: number;
  /** Base64. */
  signature: string;
  committedAt: number;
}

export interface DocumentSignerCall extends Omit<SignerCall, 'statement'> {
  /** Which of the job's outputs. */
  position: number;
}

/** Something in the vault. It is `pending` while it is written, and `staged` until its job commits. */
export interface ObjectRow extends Scoped {
  id: string;
  jobId: string;
  /** The job's epoch when it was begun. */
  epoch: number;
  role: 'input' | 'artifact';
  state: 'pending' | 'staged' | 'kept' | 'discarded' | 'deleted';
  /** Of an input. An artifact's digest is its job's result. */
  sha256: string | null;
  size: number | null;
  createdAt: number;
  deletedAt: number | null;
}

/** A job's PDFs. Their bodies lie end to end in one object, and the updates that sign them are here. */
export interface OutputsRow extends Scoped {
  jobId: string;
  objectId: string;
  /** Both are encrypted under the artifact key. */
  description: string;
  tails: string;
}

/** Something that a job can be found by. */
export interface TermRow extends Scoped {
  jobId: string;
  /** A `word` is a part of its key, its reference or an address. The jobs of a `series` have keys that differ only in their version. */
  role: 'subject' | 'word' | 'series';
  /** Keyed. */
  digest: string;
}

export interface TemplateRow extends Scoped {
  name: string;
  version: string;
  digest: string;
  owner: string;
  /** As YYYY-MM-DD. */
  reviewBy: string;
  /** JSON. */
  design: string;
  /** Both are base64. Several fonts have commas between them. */
  logo: string | null;
  font: string | null;
  addedAt: number;
}

export interface EventRow extends Scoped {
  /** Empty for what concerns no job. */
  jobId: string;
  /** Canonical JSON, never rewritten. */
  body: string;
}

export interface WorkerRow {
  id: string;
  pid: number;
  processSpace: string | null;
  hostId: string;
  hostname: string;
  /** Only a `worker` takes jobs from the queue. */
  role: 'worker' | 'api' | 'command';
  version: string;
  /** The newest that it can work on. */
  schemaVersion: number;
  /** 1 if it knows of the journal's queue. Null for a process of format version 1. */
  queuesJournal: 1 | null;
  memoryBudget: number;
  /** Null unless it decrypts to disk. */
  diskBudget: number | null;
  /** JSON: what must be the same in every process of the service. */
  setup: string | null;
  quarantined: 0 | 1;
  /** JSON: what keeps it from working. Null if nothing does, or if its release does not say. */
  faults: string | null;
  startedAt: number;
  beatAt: number;
  /** Equal to `beatAt` once it has stopped in good order. */
  aliveUntil: number;
  /** The disk bytes that its first job in line waits for, and since when. */
  wantedDiskBytes: number;
  wantedSince: number | null;
}

export interface QuarantineRow {
  /** The attempt whose purge failed. */
  attemptId: string;
  since: number;
  releasedAt: number | null;
  releasedBy: string | null;
}

export interface KeyRow {
  purpose: 'identifiers' | 'evidence' | 'document' | 'wrapping';
  generation: number;
  /** It is not used before this, so that every process has learned of it first. */
  activeFrom: number;
  wrapped: string;
}

/** A committed transaction that is not in the journal yet. */
export interface QueuedEntry {
  id: string;
  /** The journal's newest file when it committed. */
  after: string;
  /** JSON. */
  body: string;
}

export interface Tables extends ServiceTables, AuditTables, MonitoringTables {
  jobs: Job;
  attempts: AttemptRow;
  signerCalls: SignerCall;
  documentSignerCalls: DocumentSignerCall;
  signatures: SignatureRow;
  objects: ObjectRow;
  outputs: OutputsRow;
  terms: TermRow;
  templates: TemplateRow;
  events: EventRow & { sequence: Generated<number>; position: number };
  workers: WorkerRow;
  quarantines: QuarantineRow;
  keys: KeyRow;
  journalQueue: QueuedEntry & { sequence: Generated<number> };
  facts: { name: string; value: string };
  migrations: { version: number };
}
