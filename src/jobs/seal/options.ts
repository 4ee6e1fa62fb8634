import type { DecryptorChoice } from '../../decryptors/choose.ts';
import type { ErrorClass } from '../../lifecycle/errors.ts';
import type { State } from '../../lifecycle/states.ts';
import type { PasswordOptions } from '../../secrets/sources.ts';

/** A decrypted document, on loan until the callback settles. */
export interface Plaintext {
  /** In the `memory` workspace. Zeroed afterwards. */
  bytes?: Buffer;
  /** In the `disk` workspace. Removed afterwards, and not to be changed. */
  path?: string;
  /** The encrypted original's absolute path. */
  source: string;
  /** The business key: the id from the CSV, or else the original's SHA-256. */
  id: string;
  jobId: string;
  signal: AbortSignal;
}

export interface SealOptions extends PasswordOptions {
  /** Asked when no password opens `file`. The answer is tried on every document that is still locked; none skips it. */
  askPassword?(file: string): Promise<string | undefined>;
  /** A folder for NAME.evidence.json. */
  evidence?: string;
  /** A folder for the decrypted NAME.pdf. */
  out?: string;
  /** A shell command, run for each document before it is signed. */
  exec?: string;
  /** Called like `exec`, and perhaps more than once. If it throws, the job is rejected, or retried as a `JobError` says. */
  onPlaintext?(plaintext: Plaintext): void | Promise<void>;
  /** Runs `exec` and `onPlaintext` for documents that are sealed already, too. */
  rerunExec?: boolean;
  /** Default: `disk` with `exec`, otherwise `memory`. */
  workspace?: 'memory' | 'disk';
  /** Default: `builtin`. */
  decryptor?: DecryptorChoice;
  /** Stops the run. Plaintext is purged first, and unfinished jobs wait for the next run. */
  signal?: AbortSignal;
  onStart?(documents: number): void;
  onResult?(result: SealResult): void;
  /** A sentence on why the run is waiting. */
  onNotice?(notice: string): void;
}

/** A document succeeded if its `errorClass` is null. */
export interface SealResult {
  file: string;
  /** Null if the document's id belongs to a job with other content. */
  jobId: string | null;
  state: State;
  errorClass: ErrorClass | null;
  reason: string | null;
  inputSha256: string | null;
  resultSha256: string | null;
  /** Whether the signature comes from another run. */
  replayed: boolean;
}
