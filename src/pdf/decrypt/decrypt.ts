import { JobError } from '../../lifecycle/errors.ts';
import { isStream, type PdfReader } from '../file/reader.ts';
import { chunksOf } from '../file/source.ts';
import { entriesOf } from '../file/structure.ts';
import type { Sink } from '../file/writer.ts';
import { writeFormat1 } from './format-1.ts';
import type { OpenPdf } from './open.ts';

/** Every released output format stays here, so that old evidence can always be reproduced. */
const FORMATS: Record<string, (reader: PdfReader, sink: Sink) => void> = { 1: writeFormat1 };

/** Streams the decrypted file to `sink`. A file that is not encrypted is checked, then copied as it is. */
export function writeDecrypted({ reader, protection }: OpenPdf, format: string, sink: Sink): void {
  const write = FORMATS[format];
  if (!write) {
    throw new JobError(
      'validation_failed',
      `Output format ${format} is newer than this version of Chancery. Upgrade it.`,
    );
  }
  if (protection) {
    write(reader, sink);
    return;
  }
  readThrough(reader);
  for (const chunk of chunksOf(reader.source, { start: 0, end: reader.source.size })) sink(chunk);
}

/** Meets the damage and the excesses that a rewrite would, without writing anything. */
export function readThrough(reader: PdfReader): void {
  for (const entry of entriesOf(reader)) {
    if ('ref' in entry && isStream(entry)) reader.data(entry);
  }
}
