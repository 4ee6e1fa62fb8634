import { truncated, unlessDamaged } from '../damage.ts';
import { asDict, asNumber, type Dict } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';
import { OBJECT_HEADER, parseObjectHeader, readRawObject, streamSpan } from './indirect.ts';
import { parseAt, type Source, search } from './source.ts';
import { inheritTrailer, type Locations, locate } from './xref.ts';

interface Scan {
  /** Without the packed objects, which cannot be listed before the file is unlocked. */
  locations: Locations;
  trailer: Dict;
  /** The object streams' numbers, oldest first. */
  containers: number[];
}

const LANDMARK = new RegExp(`${OBJECT_HEADER.source}|trailer|%%EOF`);

/** Finds the objects of a file whose cross-reference is damaged. A later definition replaces an earlier one. */
export function scanObjects(source: Source, origin: number): Scan {
  const scan: Scan = { locations: new Map(), trailer: new Map(), containers: [] };
  const guesses: Dict = new Map();
  let closed = false;

  function noteTrailer(trailer: Dict | undefined): void {
    if (!trailer) return;
    closed = true;
    // The last trailer of a linearized file holds nothing but /Size.
    scan.trailer = trailer.has('Root') ? inheritTrailer(trailer, scan.trailer) : inheritTrailer(scan.trailer, trailer);
  }

  function noteObject(offset: number): number {
    closed = false;
    const header = parseAt(source, offset, parseObjectHeader);
    if (header?.number) locate(scan.locations, header.number, { offset, generation: header.generation });
    const { ref, value, isStream, end } = readRawObject(source, offset);
    const entries = asDict(value);
    if (entries?.get('Type') === 'Catalog') guesses.set('Root', ref);
    if (entries && isEncryptionDict(entries)) guesses.set('Encrypt', ref);
    if (!isStream) return end;
    const data = streamSpan(source, end, asNumber(entries?.get('Length')));
    if (entries?.get('Type') === 'ObjStm') scan.containers.push(ref.number);
    if (entries?.get('Type') === 'XRef') noteTrailer(entries);
    return data.end;
  }

  for (let found = search(source, LANDMARK, origin); found; ) {
    const { start, end, text } = found;
    let next = end;
    if (text === '%%EOF') closed = true;
    else if (text === 'trailer') noteTrailer(asDict(unlessDamaged(() => parseAt(source, end, parseValue))));
    else next = unlessDamaged(() => noteObject(start)) ?? end;
    found = search(source, LANDMARK, next);
  }
  // Whatever followed the last object is lost, and so is any way of knowing what it was.
  if (!closed) throw truncated();
  if (!scan.trailer.has('Root')) inheritTrailer(scan.trailer, guesses);
  return scan;
}

export function isEncryptionDict(entries: Dict): boolean {
  const filter = entries.get('Filter');
  return (filter === 'Standard' && entries.has('O')) || (filter === 'Adobe.PubSec' && entries.has('V'));
}
