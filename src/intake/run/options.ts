import type { PasswordOptions } from '../../adapters/secrets/sources.ts';
import type { ErrorClass } from '../../core/errors.ts';
import type { Callback } from '../../core/options.ts';
import type { ByState, State } from '../../core/states.ts';
import type { Artifact, DocumentLoss } from '../../engine/signing/outputs.ts';

export interface RunOptions extends PasswordOptions {
  /** Asked when no password opens `file`. The answer is tried on every document that is still locked; none skips it. */
  askPassword?: Callback<[file: string], Promise<string | undefined>>;
  /** A folder for NAME.evidence.json. */
  evidence?: string | undefined;
  /** A folder for the resulting PDFs. */
  out?: string | undefined;
  /** Stops the run. Plaintext is purged first, and unfinished jobs wait for the next run. */
  signal?: AbortSignal | undefined;
  /** The run becomes the batch of this id, once all its jobs are accepted. */
  onStart?: Callback<[jobs: number, batchId: string]>;
  onResult?: Callback<[result: JobResult]>;
  /** A warning, or a sentence on why the run is waiting. */
  onNotice?: Callback<[notice: string]>;
}

/** A document or packet succeeded if its `errorClass` is null. */
export type JobResult = ResultFields & ByState<{ jobId: string }>;

interface ResultFields {
  file: string;
  /** A seal's: the id that it was given, the other cells of its row in a list, and who mailed it. */
  id?: string;
  columns?: Record<string, string>;
  sender?: string;
  /** A seal's: whether an earlier run rejected this file, and none since has sealed it. */
  failedBefore?: boolean;
  /** The numbers of its rows, if it comes from a roster. */
  rows?: number[];
  /** Null if its key belongs to a job with other content, or its rows make no packet. */
  jobId: string | null;
  state: State;
  errorClass: ErrorClass | null;
  reason: string | null;
  /** Of several files, the SHA-256 of their digests, one a line. */
  inputSha256: string | null;
  resultSha256: string | null;
  /** Whether the signature comes from another run. */
  replayed: boolean;
  /** True if it was rejected as `delivery_failed`, and every required recipient has been reached since. */
  reachedSince?: true;
  /** The PDFs with an embedded signature, if the job made any. */
  outputs?: Artifact[];
  /** What the PDFs lack of each document, if anything. */
  losses?: DocumentLoss[];
  /** Each loss in words, and whatever else the sender should know, if anything. They also go to `onNotice`. */
  warnings?: string[];
}
