import { malformed, unlessDamaged } from '../damage.ts';
import { asDict, asList, type Dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { isStream, type PdfObject, type PdfReader } from './reader.ts';

export function catalogOf(reader: PdfReader): Dict {
  const catalog = asDict(reader.resolve(reader.trailer.get('Root')));
  if (!catalog) throw malformed('its catalog is missing');
  return catalog;
}

/** Calls `visit` with everything that `roots` lead to, following each reference once, and no entry under a `skipped` key. */
export function walk(
  reader: PdfReader,
  roots: PdfValue[],
  visit: (value: PdfValue) => void,
  skipped?: ReadonlySet<string | number>,
): void {
  const followed = new Set<number>();
  const pending = [...roots];
  for (let value = pending.pop(); value !== undefined; value = pending.pop()) {
    visit(value);
    if (value instanceof Ref && !followed.has(value.number)) {
      followed.add(value.number);
      pending.push(reader.object(value.number)?.value ?? null);
    } else if (value instanceof Map || Array.isArray(value)) {
      for (const [key, child] of value.entries()) if (!skipped?.has(key)) pending.push(child);
    }
  }
}

/** The pages and the branches above them, in no order. */
function* pageTreeOf(reader: PdfReader): Generator<Dict> {
  const branches = new Set<number>();
  const pending = [catalogOf(reader).get('Pages') ?? null];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const node = asDict(reader.resolve(next));
    if (!node) throw malformed('a page is missing');
    yield node;
    if (!node.has('Kids')) continue;
    for (const ref of [next, node.get('Kids')]) {
      if (!(ref instanceof Ref)) continue;
      if (branches.has(ref.number)) throw malformed('its page tree has a loop');
      branches.add(ref.number);
    }
    for (const kid of asList(reader.resolve(node.get('Kids')))) pending.push(kid);
  }
}

/** The numbers of the pages' content streams. */
export function contentsOfPages(reader: PdfReader): Set<number> {
  const numbers = new Set<number>();
  for (const node of pageTreeOf(reader)) {
    const contents = node.get('Contents');
    for (const part of [contents, ...asList(reader.resolve(contents))])
      if (part instanceof Ref) numbers.add(part.number);
  }
  return numbers;
}

/** Counts the pages, and throws if one is missing or a repair has lost anything that the document uses. */
export function checkPages(reader: PdfReader): number {
  const rebuilt = reader.repairs.has('cross_reference_rebuilt');
  const isAbsent = (value: PdfValue): value is Ref => value instanceof Ref && !reader.locations.get(value.number);
  const drawn: PdfValue[] = [];
  let pages = 0;
  for (const node of pageTreeOf(reader)) {
    if (rebuilt) drawn.push(node.get('Contents') ?? null, node.get('Resources') ?? null);
    if (!node.has('Kids')) pages++;
  }
  if (!rebuilt) return pages;

  // A reference to nothing is legal (ISO 32000-2 §7.3.10), so it counts as a loss only with a reason to think so.
  const direct = (value: PdfValue) => asList(isAbsent(value) ? value : reader.resolve(value));
  if (drawn.flatMap(direct).some(isAbsent)) throw malformed('the content of a page is missing');
  walk(reader, [reader.trailer], (value) => {
    if (isAbsent(value) && reader.listed.get(value.number)) throw malformed(`object ${value.number} is missing`);
  });
  return pages;
}

type Entry = PdfObject | { number: number; container: number; index: number };

/**
 * Every current object: those at an offset in file order, each object stream followed by the places
 * of its members. One that cannot be read is left out if the document does not use it.
 */
export function* entriesOf(reader: PdfReader): Generator<Entry> {
  const inFile: { number: number; offset: number }[] = [];
  const members = new Map<number, number[]>();
  for (const [number, location] of reader.locations) {
    if (!location) continue;
    if ('offset' in location) inFile.push({ number, offset: location.offset });
    else if (!members.get(location.container)?.push(number)) members.set(location.container, [number]);
  }

  function unlessUnused<T>(read: () => T): T | undefined {
    const result = unlessDamaged(read);
    if (result === undefined && !reader.repairs.has('unused_object_dropped')) {
      // Reads all that the document uses, and so throws if the damaged object is among it.
      walk(reader, [reader.trailer], () => {});
      reader.repairs.add('unused_object_dropped');
    }
    return result;
  }

  for (const { number } of inFile.sort((a, b) => a.offset - b.offset)) {
    const object = unlessUnused(() => reader.object(number));
    if (!object) continue;
    if (!members.has(number) && !(isStream(object) && object.value.get('Type') === 'ObjStm')) {
      yield object;
      continue;
    }
    // Inflating it proves that it decrypts, and that it is no bomb for the next program.
    const container = unlessUnused(() => reader.container(number));
    if (!container || !members.has(number)) continue;
    yield object;
    for (const member of members.get(number) ?? []) {
      const place = unlessUnused(() => container.member(member));
      if (place) yield { number: member, container: number, index: place.index };
    }
  }
}
