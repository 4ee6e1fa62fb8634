import { about } from '../../errors.ts';
import type { Field } from './fields.ts';

/** Runs `work`, and says which field a rejection is about. */
export function namingField<Result>(field: Field, work: () => Result): Result {
  return about(`The form field "${field.name}" cannot be filled.`, work);
}
