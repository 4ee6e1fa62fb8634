import type { DecryptorChoice } from '../adapters/decryptors/choose.ts';
import type { SignatureInput } from '../core/api/submission.ts';
import type { Callback } from '../core/options.ts';
import type { Skipped } from './files/types.ts';
import type { RunOptions } from './run/options.ts';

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

export interface SealOptions extends RunOptions {
  /** Opens zips and .eml files, and seals the PDFs in them. */
  unpack?: boolean | undefined;
  /** Of a list that is a workbook, by its name or its number. */
  sheet?: string | undefined;
  /** Makes a run that finds no PDF a success. */
  allowEmpty?: boolean | undefined;
  /** A .csv or .xlsx file that gets a line for each document, and for each file that was passed over. */
  report?: string | undefined;
  /** Told of each file that is passed over, before any is sealed. Default: a sentence to `onNotice`. */
  onSkip?: Callback<[skipped: Skipped]>;
  /** A shell command, run for each document before it is signed. In the `memory` workspace it reads standard input. */
  exec?: string | undefined;
  /** Called like `exec`, and perhaps more than once. If it throws, the job is rejected, or retried as a `JobError` says. */
  onPlaintext?: Callback<[plaintext: Plaintext], void | Promise<void>>;
  /** Runs `exec` and `onPlaintext` for documents that are sealed already, too. */
  rerunExec?: boolean | undefined;
  /** Default: `disk` with `exec`, otherwise `memory`. */
  workspace?: 'memory' | 'disk' | undefined;
  /** Default: `builtin`. */
  decryptor?: DecryptorChoice | undefined;
  /** Also puts a PAdES signature in the result, which is then kept in the vault. */
  embed?: boolean | SignatureInput | undefined;
  /** Keeps each input in the vault as it arrived, until the policy deletes its job's inputs. */
  keepOriginal?: boolean | undefined;
  /** The people or contracts that the documents are about. */
  subjects?: readonly string[] | undefined;
  /** For one document: the key of the job that it corrects. */
  supersedes?: string | readonly string[] | undefined;
  /** With `supersedes`: withdraws that job once this one is signed. */
  withdraw?: boolean | undefined;
  /** The name of a retention policy, for new jobs. Default: `default`. */
  retention?: string | undefined;
}

export interface WatchOptions extends Omit<SealOptions, 'rerunExec' | 'supersedes' | 'askPassword'> {
  /** Called once the inputs and options have been checked, and the watch has begun. */
  onReady?: Callback<[]>;
}
