import { isStream, type PdfObject, type PdfReader, type PdfStream } from '../file/reader.ts';
import { entriesOf } from '../file/structure.ts';
import { PdfWriter, type Sink } from '../file/writer.ts';
import { asDict, asList, type Dict, Ref } from '../syntax/objects.ts';

/**
 * Output format 1: the current objects in the order of the input, under their own numbers, with streams
 * still compressed and object streams still packed. Evidence depends on these exact bytes, so a change
 * to them is a new format.
 */
export function writeFormat1(reader: PdfReader, sink: Sink): void {
  const writer = new PdfWriter(sink, reader.version);
  const trailer = new Map(reader.trailer);
  const encryptionRef = trailer.get('Encrypt');
  trailer.delete('Encrypt');

  for (const entry of entriesOf(reader)) {
    if ('container' in entry) writer.packed(entry.number, entry.container, entry.index);
    else if (describesOldFile(entry) || (encryptionRef instanceof Ref && encryptionRef.number === entry.ref.number))
      continue;
    else if (isStream(entry)) writer.stream(entry.ref, withoutCryptFilter(reader, entry), reader.data(entry));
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

function withoutCryptFilter({ resolve }: PdfReader, stream: PdfStream): Dict {
  const names = asList(resolve(stream.value.get('Filter')));
  const index = names.findIndex((name) => resolve(name) === 'Crypt');
  if (index === -1) return stream.value;
  const entries = new Map(stream.value);
  for (const key of ['Filter', 'DecodeParms']) {
    const rest = asList(resolve(entries.get(key))).toSpliced(index, 1);
    if (rest.length > 0) entries.set(key, rest);
    else entries.delete(key);
  }
  return entries;
}
