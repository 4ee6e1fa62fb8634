/**
 * How a failure is retried: `transient` until the deadline, `unknown` a few times before the job is
 * parked, `permanent` never.
 */
type FailureKind = 'transient' | 'permanent' | 'unknown';

const KINDS = {
  wrong_password: 'permanent',
  not_pdf: 'permanent',
  malformed_pdf: 'permanent',
  unsupported_encryption: 'permanent',
  limit_exceeded: 'permanent',
  validation_failed: 'permanent',
  unreadable: 'permanent',
  input_changed: 'permanent',
  key_conflict: 'permanent',
  exec_failed: 'permanent',
  timed_out: 'permanent',
  deadline_exceeded: 'permanent',
  operator_rejected: 'permanent',
  cancelled: 'permanent',
  withdrawn: 'permanent',
  delivery_failed: 'permanent',
  export_failed: 'permanent',
  retry_requested: 'transient',
  unavailable: 'transient',
  interrupted: 'transient',
  lease_lost: 'transient',
  memory_raised: 'transient',
  cleanup_failed: 'transient',
  internal: 'unknown',
} as const satisfies Record<string, FailureKind>;

export type ErrorClass = keyof typeof KINDS;
export const ERROR_CLASSES = Object.keys(KINDS) as ErrorClass[];

/** What went wrong with one job, as plain data. */
export interface Failure {
  errorClass: ErrorClass;
  /** What happened and what to do next. */
  reason: string;
}

/** Each of our errors has a `code` that never changes. Its `cause` may name a person or a file, and is never logged. */
export abstract class CodedError extends Error {
  abstract readonly code: string;
}

/** Fails one job. Throw it from your own decryptor, signer, secret source or callback to choose the class. */
export class JobError extends CodedError {
  override readonly name = 'JobError';
  readonly errorClass: ErrorClass;
  /** The same as `errorClass`. */
  readonly code: ErrorClass;

  constructor(errorClass: ErrorClass, reason: string, options?: { cause?: unknown }) {
    super(reason, options);
    this.code = this.errorClass = errorClass;
  }
}

/** Wrong usage or configuration. Nothing was done. */
export class UsageError extends CodedError {
  override readonly name = 'UsageError';
  readonly code: 'usage' | 'no_installation' = 'usage';
}

/** Nothing is installed at `place`, and the caller did not want anything made there. */
export class NoInstallation extends UsageError {
  override readonly code = 'no_installation';
  readonly place: string;

  constructor(place: string, advice: string, options?: ErrorOptions) {
    super(`There is no installation in ${place}. ${advice}`, options);
    this.place = place;
  }
}

/** Runs `work`, and starts the reason of any `JobError` with `subject`, which says what it is about. */
export function about<T>(subject: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
    throw new JobError(error.errorClass, `${subject} ${error.message}`, { cause: error });
  }
}

export function kindOf(errorClass: ErrorClass): FailureKind {
  return KINDS[errorClass];
}

/** Whether something that the work needs is down, and may come back. */
export const isOutage = (error: unknown): boolean => error instanceof JobError && error.errorClass === 'unavailable';

const EXHAUSTED = new Set(['ENOSPC', 'EDQUOT', 'EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM']);

export function classify(error: unknown): Failure {
  if (error instanceof JobError) return { errorClass: error.errorClass, reason: error.message };
  if (EXHAUSTED.has(codeOf(error))) {
    const reason = `The machine ran out of space, memory or file handles (${codeOf(error)}). Free some.`;
    return { errorClass: 'unavailable', reason };
  }
  return { errorClass: 'internal', reason: `An unexpected error occurred: ${messageOf(error)}` };
}

/** A system error's code, such as `ENOENT`. Unlike the message, it names no path. Our own errors have none. */
export function codeOf(error: unknown, otherwise = 'unknown error'): string {
  return error instanceof Error && 'code' in error && !(error instanceof CodedError) ? String(error.code) : otherwise;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const invalid = (reason: string, options?: ErrorOptions) => new JobError('validation_failed', reason, options);

/** For a call whose failure says only that the thing is not there, or not of that kind. */
export function orUndefined<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}
