import type { SecretSource } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Workspace } from '../adapters/workspace/workspace.ts';
import type { Attempt } from './attempt.ts';
import type { Signed } from './queries/signatures.ts';
import type { Outputs } from './signing/outputs.ts';

/** What the process that makes an attempt brings to it. */
export interface AttemptIO {
  signal: AbortSignal;
  /** Lends `use` the job's inputs, in order. */
  withInputs<T>(signal: AbortSignal, use: (inputs: JobInput[]) => Promise<T>): Promise<T>;
  /** Gives the password that a packet's outputs are encrypted with. */
  protection?: SecretSource | undefined;
  /** The temporary name of an export. */
  tempFile: string | null;
  /** Called after the commit, and before the purge. */
  onCommit?(committed: {
    attempt: Attempt;
    workspace: Workspace;
    signed: Signed;
    outputs?: Outputs | undefined;
  }): Promise<void>;
  /** See `AttemptPlan`. */
  onPurge?: (() => void) | undefined;
}

export interface JobInput {
  input: Input;
  /** The id that the document was given. */
  id: string | undefined;
  secrets: SecretSource[];
}
