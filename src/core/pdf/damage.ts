import { JobError } from '../errors.ts';

/** Damage that was mended without losing content. The evidence lists these codes. */
export type Repair =
  | 'junk_before_header'
  | 'cross_reference_rebuilt'
  | 'stream_length_corrected'
  | 'unused_object_dropped'
  | 'unencrypted_data_kept';

export function malformed(what: string, options?: ErrorOptions): JobError {
  return new JobError('malformed_pdf', `The PDF is damaged: ${what}. Ask the sender for a new copy.`, options);
}

export function undecodable(number: number): JobError {
  return malformed(`the data of object ${number} does not decode, so a viewer would not show it`);
}

export function truncated(): JobError {
  return new JobError(
    'malformed_pdf',
    'The PDF is truncated: its end is missing. Copy or download it again, or ask the sender for a new copy.',
  );
}

/** Runs `read`, and gives `undefined` if it met damage. An exceeded limit is still thrown. */
export function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof JobError && error.errorClass === 'malformed_pdf') return undefined;
    throw error;
  }
}
