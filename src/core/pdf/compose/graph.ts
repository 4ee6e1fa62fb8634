import { type Document, Stream } from '../document/document.ts';
import type { Dict, PdfValue, Ref } from '../syntax/objects.ts';

/** Like `Document.list`, but gives an array only once: nodes that all share a long one would take quadratic time. */
export function listOnce(document: Document): (value: PdfValue | undefined) => PdfValue[] {
  const seen = new Set<PdfValue[]>();
  return (value) => {
    const list = document.list(value);
    if (list.length < 2) return list;
    if (seen.has(list)) return [];
    seen.add(list);
    return list;
  };
}

/** `roots` and all that their `key` entries lead to, each once, level by level. */
export function reachable(
  document: Document,
  roots: Dict[],
  key: string,
  descends: (node: Dict) => boolean = () => true,
): Dict[] {
  const nodes = new Set(roots);
  const list = listOnce(document);
  for (const node of nodes) {
    if (descends(node)) for (const kid of document.dicts(list(node.get(key)))) nodes.add(kid);
  }
  return [...nodes];
}

export function picked(entries: Dict | undefined, keys: readonly string[]): Dict {
  const result: Dict = new Map();
  for (const key of keys) {
    const value = entries?.get(key);
    if (value !== undefined) result.set(key, value);
  }
  return result;
}

/** Sets an entry, unless there is nothing in it. */
export function setUnlessEmpty(entries: Dict, key: string, value: PdfValue | undefined): void {
  const isEmpty = Array.isArray(value) ? value.length === 0 : value instanceof Map && value.size === 0;
  if (value !== undefined && value !== null && !isEmpty) entries.set(key, value);
}

/** The streams that draw an annotation, in every state (ISO 32000-2 §12.5.5). */
export function appearancesOf(document: Document, annotation: Dict): Stream[] {
  return [...(document.dict(annotation.get('AP'))?.values() ?? [])]
    .flatMap((entry) => (document.stream(entry) ? [entry] : [...(document.dict(entry)?.values() ?? [])]))
    .flatMap((entry) => document.stream(entry) ?? []);
}

/** Every dictionary that is written in an object, without following references. */
export function collectDicts(document: Document, ref: Ref, into: Dict[]): void {
  const visit = (value: PdfValue): void => {
    if (value instanceof Map) into.push(value);
    if (value instanceof Map || Array.isArray(value)) value.forEach(visit);
  };
  const object = document.get(ref);
  visit(object instanceof Stream ? object.dict : object);
}
