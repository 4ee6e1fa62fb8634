import { CodedError } from './errors.ts';

export type Objection = 'conflict' | 'not_found' | 'forbidden' | 'gone' | 'invalid' | 'too_large' | 'busy';

/** An operation that the record does not allow, or something that does not exist. Nothing was changed. */
export class Refusal extends CodedError {
  override readonly name = 'Refusal';
  readonly objection: Objection;
  /** The same as `objection`. */
  readonly code: Objection;
  /** The job that stands in the way. */
  readonly jobId: string | undefined;

  constructor(message: string, objection: Objection = 'conflict', jobId?: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = this.objection = objection;
    this.jobId = jobId;
  }
}
