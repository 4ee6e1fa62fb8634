import {
  isStream,
  type PdfObject,
  type PdfReader,
  type PdfStream,
  type StreamData,
  withoutCryptFilter,
} from '../file/reader.ts';
import { entriesOf } from '../file/structure.ts';
import { PdfWriter, type Sink } from '../file/writer.ts';
import { asDict, Ref } from '../syntax/objects.ts';

/**
 * Output format 1: the current objects in the order of the input, under their own numbers, with streams
 * still compressed and object streams still packed. Evidence depends on these exact bytes, so a change
 * to them is a new format.
 */
export function writeFormat1(reader: PdfReader, sink: Sink, dataOf: (stream: PdfStream) => StreamData): void {
  const writer = new PdfWriter(sink, reader.version);
  const trailer = new Map(reader.trailer);
  const encryptionRef = trailer.get('Encrypt');
  trailer.delete('Encrypt');

  for (const entry of entriesOf(reader)) {
    if ('container' in entry) writer.packed(entry.number, entry.container, entry.index);
    else if (describesOldFile(entry) || (encryptionRef instanceof Ref && encryptionRef.number === entry.ref.number))
      continue;
    else if (isStream(entry)) writer.stream(entry.ref, withoutCryptFilter(reader, entry), dataOf(entry));
    else writer.object(entry.ref, entry.value);
  }
  let highest = 0;
  for (const number of reader.locations.keys()) highest = Math.max(highest, number);
  writer.finish(trailer, highest + 1);
}

/** Cross-reference streams and the linearization dictionary hold offsets, which the rewrite changes. */
function describesOldFile(object: PdfObject): boolean {
  const entries = asDict(object.value);
  return isStream(object) ? entries?.get('Type') === 'XRef' : entries?.has('Linearized') === true;
}
