import type { PasswordOptions } from '../../adapters/secrets/sources.ts';
import type { ErrorClass } from '../../core/errors.ts';
import type { State } from '../../core/states.ts';
import type { Artifact, DocumentLoss } from '../../engine/signing/outputs.ts';

export interface RunOptions extends PasswordOptions {
  /** Asked when no password opens `file`. The answer is tried on every document that is still locked; none skips it. */
  askPassword?(file: string): Promise<string | undefined>;
  /** A folder for NAME.evidence.json. */
  evidence?: string;
  /** A folder for the resulting PDFs. */
  out?: string;
  /** Stops the run. Plaintext is purged first, and unfinished jobs wait for the next run. */
  signal?: AbortSignal;
  /** The run becomes the batch of this id, once all its jobs are accepted. */
  onStart?(jobs: number, batchId: string): void;
  onResult?(result: JobResult): void;
  /** A warning, or a sentence on why the run is waiting. */
  onNotice?(notice: string): void;
}

/** A document or packet succeeded if its `errorClass` is null. */
export interface JobResult {
  file: string;
  /** Null if its key belongs to a job with other content. */
  jobId: string | null;
  state: State;
  errorClass: ErrorClass | null;
  reason: string | null;
  /** Of several files, the SHA-256 of their digests, one a line. */
  inputSha256: string | null;
  resultSha256: string | null;
  /** Whether the signature comes from another run. */
  replayed: boolean;
  /** The PDFs with an embedded signature, if the job made any. */
  outputs?: Artifact[];
  /** What the PDFs lack of each document, if anything. */
  losses?: DocumentLoss[];
  /** Each loss in words, and whatever else the sender should know, if anything. They also go to `onNotice`. */
  warnings?: string[];
}
