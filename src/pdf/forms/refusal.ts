import { JobError } from '../../lifecycle/errors.ts';
import type { Field } from './fields.ts';

/** Runs `work`, and says which field a rejection is about. */
export function namingField<Result>(field: Field, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
    throw new JobError(error.errorClass, `The form field "${field.name}" cannot be filled. ${error.message}`);
  }
}
