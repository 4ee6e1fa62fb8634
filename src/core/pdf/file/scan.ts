import { isDeepStrictEqual } from 'node:util';
import { truncated, unlessDamaged } from '../damage.ts';
import { asDict, asNumber, type Dict } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';
import { DOCUMENT_START, mayStartDocument, severalDocuments } from './containers.ts';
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

const LANDMARK = new RegExp(`${OBJECT_HEADER.source}|trailer|%%EOF|${DOCUMENT_START.source}`);

/**
 * Finds the objects of a file whose cross-reference is damaged. A later definition replaces an earlier one, so it throws
 * if the later ones are another document's.
 */
export function scanObjects(source: Source, origin: number): Scan {
  const scan: Scan = { locations: new Map(), trailer: new Map(), containers: [] };
  const guesses: Dict = new Map();
  let closed = false;
  let isAfterHeader = false;
  /** What the objects since the last trailer have done. A document that has lost its header does both. */
  let section = { redefines: false, mayHaveCatalog: false };

  function noteDocumentStart(text: string): void {
    if (!text.startsWith('%PDF-')) throw severalDocuments();
    isAfterHeader ||= scan.locations.size > 0;
  }

  function noteTrailer(trailer: Dict | undefined): void {
    if (!trailer) return;
    const startsAnew = isAfterHeader || (scan.trailer.has('Root') && section.redefines && section.mayHaveCatalog);
    if (startsAnew && !isRevisionOf(trailer, scan.trailer)) throw severalDocuments();
    section = { redefines: false, mayHaveCatalog: false };
    closed = true;
    // The last trailer of a linearized file holds nothing but /Size.
    scan.trailer = trailer.has('Root') ? inheritTrailer(trailer, scan.trailer) : inheritTrailer(scan.trailer, trailer);
  }

  function noteObject(offset: number): number {
    closed = false;
    const header = parseAt(source, offset, parseObjectHeader);
    if (header && scan.locations.has(header.number)) section.redefines = true;
    if (header?.number) locate(scan.locations, header.number, { offset, generation: header.generation });
    const { ref, value, isStream, end } = readRawObject(source, offset);
    const entries = asDict(value);
    if (entries?.get('Type') === 'Catalog') guesses.set('Root', ref);
    section.mayHaveCatalog ||= entries?.get('Type') === 'Catalog' || entries?.get('Type') === 'ObjStm';
    if (entries && isEncryptionDict(entries)) guesses.set('Encrypt', ref);
    if (!isStream) return end;
    const declared = asNumber(entries?.get('Length'));
    const data = streamSpan(source, end, declared);
    // A document that was cut off in a stream seems to go on into the next one.
    if (declared !== undefined && declared !== data.end - data.start)
      isAfterHeader ||= mayStartDocument(source, { ...data, start: data.start + 1 });
    if (entries?.get('Type') === 'ObjStm') scan.containers.push(ref.number);
    if (entries?.get('Type') === 'XRef') noteTrailer(entries);
    return data.end;
  }

  for (let found = search(source, LANDMARK, origin); found; ) {
    const { start, end, text } = found;
    let next = end;
    if (text === '%%EOF') closed = true;
    else if (text === 'trailer') noteTrailer(asDict(unlessDamaged(() => parseAt(source, end, parseValue))));
    else if (DOCUMENT_START.test(text)) noteDocumentStart(text);
    else next = unlessDamaged(() => noteObject(start)) ?? end;
    found = search(source, LANDMARK, next);
  }
  // Whatever followed the last object is lost, and so is any way of knowing what it was.
  if (!closed) throw truncated();
  if (!scan.trailer.has('Root')) inheritTrailer(scan.trailer, guesses);
  return scan;
}

/**
 * Some producers begin an update with a header. An update's trailer leads to the one before it. Only one that adds
 * encryption must write the whole file anew, and then the identifier says that it is the same (ISO 32000-2 §14.4). That
 * alone proves nothing, since a program may give every file of one second the same.
 */
function isRevisionOf(trailer: Dict, earlier: Dict): boolean {
  if (trailer.has('Prev')) return true;
  const addsEncryption = trailer.has('Encrypt') && !earlier.has('Encrypt');
  return addsEncryption && trailer.has('ID') && isDeepStrictEqual(trailer.get('ID'), earlier.get('ID'));
}

export function isEncryptionDict(entries: Dict): boolean {
  const filter = entries.get('Filter');
  return (filter === 'Standard' && entries.has('O')) || (filter === 'Adobe.PubSec' && entries.has('V'));
}
