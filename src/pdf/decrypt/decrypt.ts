import { JobError } from '../../lifecycle/errors.ts';
import { malformed } from '../damage.ts';
import { isStream, type PdfReader, type PdfStream } from '../file/reader.ts';
import { isEncryptionDict } from '../file/scan.ts';
import { chunksOf, slice } from '../file/source.ts';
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
  let hasEncryptionDict = false;
  let readable = 0;
  for (const entry of entriesOf(reader)) {
    if (!('ref' in entry)) continue;
    if (entry.value instanceof Map) hasEncryptionDict ||= isEncryptionDict(entry.value);
    if (!isStream(entry)) continue;
    reader.data(entry);
    readable += reader.trailer.has('Encrypt') || looksReadable(reader, entry) ? 1 : -1;
  }
  // Tools that decrypt may leave the dictionary behind, so it is the streams that tell.
  if (hasEncryptionDict && readable < 0) throw malformed('it is encrypted, but its trailer no longer says how');
}

function looksReadable(reader: PdfReader, stream: PdfStream): boolean {
  const { start, end } = stream.span;
  const head = slice(reader.source, start, Math.min(start + 16, end)).toString('latin1');
  const [filter] = reader.filters(stream);
  if (!filter) return /^[\s -~]*$/.test(head);
  // RFC 1950 §2.2.
  return filter.name !== 'FlateDecode' || (head.charCodeAt(0) * 256 + head.charCodeAt(1)) % 31 === 0;
}
