import { malformed } from '../damage.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { type Filter, filtersOf } from '../syntax/filters.ts';
import type { Lexer } from '../syntax/lexer.ts';
import { asDict, asList, asNumber, type Dict } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';
import { OBJECT_HEADER, parseObjectHeader, readRawObject, streamSpan } from './indirect.ts';
import { parseAt, type Source, search, slice } from './source.ts';

/** Where an object is: at an offset of the file, or packed in an object stream. */
export type Location = { offset: number; generation: number } | { container: number; index: number };

/** Each object number's newest location, or null where it was freed. */
export type Locations = Map<number, Location | null>;

export function locate(locations: Locations, number: number, location: Location | null): void {
  locations.set(number, location);
  if (locations.size > LIMITS.objects) throw exceeded('objects');
  if (number > LIMITS.objectNumber) throw exceeded('objectNumber');
  if (location && 'generation' in location) checkGeneration(location);
}

/** ISO 32000-2 §7.5.4. A higher one does not fit the rows that we write. */
export function checkGeneration({ generation }: { generation: number }): void {
  if (generation > 65_535) throw malformed('an object has an impossible generation number');
}

/** An update's trailer should repeat these. Where it does not, the earlier one's still hold. */
export function inheritTrailer(newer: Dict, older: Dict): Dict {
  for (const key of ['Root', 'Encrypt', 'ID']) {
    if (!newer.has(key) && older.has(key)) newer.set(key, older.get(key) ?? null);
  }
  return newer;
}

/** Reads the cross-reference sections of ISO 32000-2 §7.5.4 to §7.5.8, newest first. */
export class XrefReader {
  /** What was read, even if `read` went on to find damage. */
  readonly locations: Locations = new Map();
  /** Objects marked as in use at offset 0. Some producers write absent objects so; in others it is damage. */
  readonly unplaced: number[] = [];
  readonly #source: Source;
  readonly #origin: number;
  readonly #decode: (data: Buffer, filters: Filter[]) => Buffer;

  /** Offsets count from `origin`, where the header is. */
  constructor(source: Source, origin: number, decode: (data: Buffer, filters: Filter[]) => Buffer) {
    this.#source = source;
    this.#origin = origin;
    this.#decode = decode;
  }

  /** Gives the trailer, and throws unless every object is where the sections say. */
  read(): Dict {
    const visited = new Set<number>();
    let trailer: Dict | undefined;
    for (let offset = lastSectionOffset(this.#source); offset && !visited.has(offset); ) {
      visited.add(offset);
      const section = this.#readTable(this.#origin + offset) ?? this.#readStream(this.#origin + offset);
      trailer = trailer ? inheritTrailer(trailer, section) : section;
      offset = section.has('Prev') ? offsetIn(section, 'Prev') : undefined;
    }
    if (!trailer?.has('Root')) throw malformed('it has no trailer');
    this.#verifyOffsets();
    return trailer;
  }

  #add(number: number, location: Location | null): void {
    if (number !== 0 && !this.locations.has(number)) locate(this.locations, number, location);
  }

  #addAt(number: number, offset: number, generation: number): void {
    if (offset === 0 && number !== 0 && !this.locations.has(number)) this.unplaced.push(number);
    this.#add(number, offset === 0 ? null : { offset: this.#origin + offset, generation });
  }

  #readTable(offset: number): Dict | undefined {
    const table = parseAt(this.#source, offset, parseTable);
    if (!table) return undefined;
    for (const row of table.rows) if (row.inUse) this.#addAt(row.number, row.offset, row.generation);
    // §7.5.8.4: a hybrid file hides objects from old readers by calling them free in its table.
    if (table.trailer.has('XRefStm')) this.#readStream(this.#origin + offsetIn(table.trailer, 'XRefStm'));
    for (const row of table.rows) this.#add(row.number, null);
    return table.trailer;
  }

  #readStream(offset: number): Dict {
    const object = readRawObject(this.#source, offset);
    const section = asDict(object.value);
    if (!object.isStream || section?.get('Type') !== 'XRef') throw malformed('a cross-reference is missing');
    const { start, end } = streamSpan(this.#source, object.end, asNumber(section.get('Length')));
    if (end - start > LIMITS.inflatedBytes) throw exceeded('inflatedBytes');
    const filters = filtersOf(section, (value) => value ?? null);
    const data = this.#decode(slice(this.#source, start, end), filters);
    for (const [number, type, second, third] of streamRows(section, data)) {
      if (type === 1) this.#addAt(number, second, third);
      else this.#add(number, type === 2 ? { container: second, index: third } : null);
    }
    return section;
  }

  #verifyOffsets(): void {
    for (const [number, location] of this.locations) {
      if (!location) continue;
      const holder = 'offset' in location ? location : this.locations.get(location.container);
      if (!holder || !('offset' in holder)) throw malformed('an object stream is missing');
      if (holder !== location) continue;
      const found = parseAt(this.#source, holder.offset, parseObjectHeader);
      if (found?.number !== number || found.generation !== holder.generation) {
        throw malformed('an object is not where the cross-reference says');
      }
    }
  }
}

/** What the last `startxref` says, unless objects follow it: then an update has lost its end. */
export function lastSectionOffset(source: Source): number | undefined {
  for (const length of [1024, 2 ** 20]) {
    const tailStart = Math.max(0, source.size - length);
    const index = slice(source, tailStart, source.size).lastIndexOf('startxref');
    if (index === -1) continue;
    const after = tailStart + index + 'startxref'.length;
    return search(source, OBJECT_HEADER, after) ? undefined : parseAt(source, after, (lexer) => lexer.digits());
  }
  return undefined;
}

function offsetIn(trailer: Dict, key: string): number {
  const offset = trailer.get(key);
  if (typeof offset !== 'number' || offset < 0) throw malformed('a cross-reference is missing');
  return offset;
}

function parseTable(lexer: Lexer) {
  if (!lexer.keyword('xref')) return undefined;
  const integer = () => lexer.digits() ?? unreadable();
  const rows = [];
  while (!lexer.keyword('trailer')) {
    const first = integer();
    for (let number = first, end = first + integer(); number < end; number++) {
      const row = { number, offset: integer(), generation: integer(), inUse: lexer.keyword('n') };
      if (!row.inUse && !lexer.keyword('f')) unreadable();
      if (rows.push(row) > LIMITS.objects + 1) throw exceeded('objects');
    }
  }
  return { rows, trailer: asDict(parseValue(lexer)) ?? unreadable() };
}

function* streamRows(section: Dict, data: Buffer): Generator<[number, number, number, number]> {
  const integers = (key: string) =>
    asList(section.get(key)).map((value) => (typeof value === 'number' && value >= 0 ? value : unreadable()));
  const [typeWidth = 0, secondWidth = 0, thirdWidth = 0] = integers('W');
  const ranges = section.has('Index') ? integers('Index') : [0, ...integers('Size')];
  if (secondWidth === 0) unreadable();
  let position = 0;
  const field = (width: number) => {
    let value = 0;
    for (let count = 0; count < width; count++) value = value * 256 + (data[position++] ?? unreadable());
    return value;
  };
  for (let range = 0; range < ranges.length; range += 2) {
    const [first = 0, count = 0] = ranges.slice(range, range + 2);
    for (let number = first; number < first + count; number++) {
      yield [number, typeWidth ? field(typeWidth) : 1, field(secondWidth), field(thirdWidth)];
    }
  }
}

function unreadable(): never {
  throw malformed('a cross-reference cannot be read');
}
