export type Objection = 'conflict' | 'not_found' | 'forbidden' | 'gone' | 'invalid' | 'too_large' | 'busy';

/** An operation that the record does not allow, or something that does not exist. Nothing was changed. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly objection: Objection;
  /** The job that stands in the way. */
  readonly jobId: string | undefined;

  constructor(message: string, objection: Objection = 'conflict', jobId?: string) {
    super(message);
    this.objection = objection;
    this.jobId = jobId;
  }
}
