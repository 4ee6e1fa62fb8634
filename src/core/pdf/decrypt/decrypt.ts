import { invalid } from '../../errors.ts';
import { malformed } from '../damage.ts';
import { ContentCheck } from '../file/content-check.ts';
import { isStream, type PdfReader } from '../file/reader.ts';
import { isEncryptionDict } from '../file/scan.ts';
import { chunksOf } from '../file/source.ts';
import { entriesOf } from '../file/structure.ts';
import type { Sink } from '../file/writer.ts';
import { writeFormat1 } from './format-1.ts';
import type { OpenPdf } from './open.ts';

/** Every released output format stays here, so that old evidence can always be reproduced. */
const FORMATS: Record<string, typeof writeFormat1> = { 1: writeFormat1 };

/**
 * Streams the decrypted file to `sink`. A file that is not encrypted is checked, then copied as it is. The content of one
 * that `wasSealed` is not judged again, so that its evidence can be reproduced whatever later releases refuse.
 */
export function writeDecrypted({ reader, protection }: OpenPdf, format: string, sink: Sink, wasSealed = false): void {
  const write = FORMATS[format];
  if (!write) {
    throw invalid(`Output format ${format} is newer than this version of Chancery. Upgrade it.`);
  }
  if (protection) {
    const check = new ContentCheck(reader);
    write(reader, sink, check.data);
    if (!wasSealed) check.finish();
    return;
  }
  if (!wasSealed) readThrough(reader);
  for (const chunk of chunksOf(reader.source, { start: 0, end: reader.source.size })) sink(chunk);
}

/** Meets the damage and the excesses that a rewrite would, without writing anything. */
export function readThrough(reader: PdfReader): void {
  const check = new ContentCheck(reader);
  let hasEncryptionDict = false;
  for (const entry of entriesOf(reader)) {
    if (!('ref' in entry)) continue;
    if (entry.value instanceof Map) hasEncryptionDict ||= isEncryptionDict(entry.value);
    if (isStream(entry)) check.peek(entry);
  }
  // Tools that decrypt may leave the dictionary behind, so it is the streams that tell.
  if (hasEncryptionDict && !reader.trailer.has('Encrypt') && check.noisy.size > check.sound)
    throw malformed('it is encrypted, but its trailer no longer says how');
  check.finish();
}
