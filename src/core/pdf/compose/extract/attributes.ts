import { asNumber, type Dict, type PdfValue } from '../../syntax/objects.ts';
import type { Excerpt } from './excerpt.ts';

interface Allowed {
  /** The IDs of the elements that the part has. */
  ids: Set<string>;
  /** Without this only names and numbers stay: a table's summary may tell of its rows on other pages. */
  withWords: boolean;
}

/** An element's or a class's attribute objects, each perhaps followed by a revision number (ISO 32000-2 §14.7.6). */
export function attributesOf(excerpt: Excerpt, value: PdfValue | undefined, allowed: Allowed): PdfValue | undefined {
  const objects = excerpt.from.list(value).map(excerpt.from.resolve);
  const copies = objects.flatMap((object): PdfValue[] => {
    if (object instanceof Map) return [copyAttributes(excerpt, object, allowed)];
    return typeof object === 'number' ? [object] : [];
  });
  return copies.length === 1 ? copies[0] : copies;
}

function copyAttributes(excerpt: Excerpt, source: Dict, { ids, withWords }: Allowed): Dict {
  const { from } = excerpt;
  const isWordless = (value: PdfValue) =>
    typeof value === 'string' || typeof value === 'boolean' || asNumber(value) !== undefined;
  const copy: Dict = new Map();
  for (const [key, value] of source) {
    const items = from.list(value).map(from.resolve);
    if (key === 'Headers')
      copy.set(
        key,
        items.filter((id) => Buffer.isBuffer(id) && ids.has(id.toString('latin1'))),
      );
    else if (withWords || key === 'NS' || items.every(isWordless)) copy.set(key, excerpt.copy(value));
  }
  return copy;
}
