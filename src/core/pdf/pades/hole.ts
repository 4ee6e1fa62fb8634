import { createHash } from 'node:crypto';
import { JobError } from '../../errors.ts';
import { chunksOf, type Source } from '../file/source.ts';
import { type Dict, dict, Verbatim } from '../syntax/objects.ts';

/** The part of an update that its signature does not cover: the /Contents string, with its angle brackets. */
export interface Hole {
  start: number;
  end: number;
}

const BLANK_RANGE = '[0 ********** ********** **********]';

/** The entries of a signature dictionary that are filled in later, with room for `capacity` bytes. */
export function blankEntries(capacity: number): Dict {
  return dict({ ByteRange: new Verbatim(BLANK_RANGE), Contents: new Verbatim(`<${'00'.repeat(capacity)}>`) });
}

/** Finds the blank entries in an update that follows `size` bytes, and writes their /ByteRange (ISO 32000-2 §12.8.1). */
export function markHole(bytes: Buffer, size: number): Hole {
  // In a string, the line ends would have been written as hexadecimal.
  const opening = ' obj\n<</ByteRange ';
  const range = bytes.indexOf(opening + BLANK_RANGE) + opening.length;
  const start = bytes.indexOf('<', range);
  const end = bytes.indexOf('>', start) + 1;
  bytes.write(`[0 ${size + start} ${size + end} ${bytes.length - end}]`.padEnd(BLANK_RANGE.length), range, 'latin1');
  return { start, end };
}

export function digestAround(pdf: Source, update: Buffer, { start, end }: Hole, algorithm: string): Buffer {
  const digest = createHash(algorithm);
  for (const chunk of chunksOf(pdf, { start: 0, end: pdf.size })) digest.update(chunk);
  return digest.update(update.subarray(0, start)).update(update.subarray(end)).digest();
}

export function fillHole(bytes: Buffer, { start, end }: Hole, contents: Buffer): void {
  const capacity = (end - start - 2) / 2;
  if (contents.length > capacity) {
    throw new JobError(
      'limit_exceeded',
      `The signature or timestamp takes ${contents.length} bytes, but ${capacity} were reserved for it. ` +
        'Use a timestamp authority whose tokens are smaller.',
    );
  }
  bytes.write(contents.toString('hex'), start + 1, 'latin1');
}
