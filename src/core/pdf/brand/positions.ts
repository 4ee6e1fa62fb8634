import type { Document } from '../document/document.ts';
import { boxOf } from '../document/pages.ts';
import { type Dict, type PdfValue, Ref } from '../syntax/objects.ts';
import type { Shrink } from './shrink.ts';

/** The entries of annotations (ISO 32000-2 §12.5.6) that list points, lists of points, and lengths. */
const POINTS = ['Rect', 'QuadPoints', 'Vertices', 'L', 'CL'];
const PATHS = ['InkList', 'Path'];
const LENGTHS = ['RD', 'LL', 'LLE', 'LLO'];

/** The axis of each number in a destination (§12.3.2.2). */
const DESTINATION_AXES = new Map<PdfValue, ('x' | 'y')[]>([
  ['XYZ', ['x', 'y']],
  ['FitH', ['y']],
  ['FitBH', ['y']],
  ['FitV', ['x']],
  ['FitBV', ['x']],
  ['FitR', ['x', 'y', 'x', 'y']],
]);

/** Moves all that names a place on a page whose content has shrunk. `shrinks` is by page dictionary. */
export function movePositions(document: Document, shrinks: Map<Dict, Shrink>): void {
  const moved = new Set<Dict>();
  function once(value: PdfValue, move: (entries: Dict) => void): void {
    const entries = document.dict(value);
    if (!entries || moved.has(entries)) return;
    moved.add(entries);
    move(entries);
  }
  function shrinkAt(value: PdfValue | undefined): Shrink | undefined {
    const target = value instanceof Ref ? document.dict(value) : undefined;
    // A structure destination names an element instead of a page (§12.3.2.3).
    return target && shrinks.get(document.dict(target.get('Pg')) ?? target);
  }

  for (const [page, shrink] of shrinks) {
    const each = (key: string, move: (entries: Dict) => void) => {
      for (const entry of document.list(page.get(key))) once(entry, move);
    };
    each('Annots', (annotation) => moveAnnotation(document, annotation, shrink));
    // A viewport's scale would give wrong lengths (§12.9).
    page.delete('VP');
    each('B', (bead) => movePoints(document, bead, 'R', shrink));
  }
  for (const value of containersIn(document)) {
    const shrink = shrinkAt(Array.isArray(value) ? value[0] : value.get('Pg'));
    if (!shrink) continue;
    if (Array.isArray(value)) moveDestination(document, value, shrink);
    else {
      for (const attributes of document.list(value.get('A'))) {
        once(attributes, (layout) => movePoints(document, layout, 'BBox', shrink));
      }
    }
  }
}

function moveAnnotation(document: Document, annotation: Dict, shrink: Shrink): void {
  const { visible, scale } = shrink;
  const [left, bottom, right, top] = boxOf(document, annotation.get('Rect')) ?? visible;
  // Moving one that lies off the page could bring it into view.
  if (left >= visible[2] || right <= visible[0] || bottom >= visible[3] || top <= visible[1]) return;
  for (const key of POINTS) movePoints(document, annotation, key, shrink);
  for (const key of PATHS.filter((name) => annotation.has(name))) {
    const paths = document.list(annotation.get(key)).map((path) => movedPoints(document, path, shrink));
    annotation.set(key, paths);
  }
  for (const key of LENGTHS.filter((name) => annotation.has(name))) {
    const value = document.resolve(annotation.get(key));
    const shorter = (length: PdfValue) => (document.number(length) ?? 0) * scale;
    annotation.set(key, Array.isArray(value) ? value.map(shorter) : shorter(value));
  }
}

function movePoints(document: Document, entries: Dict, key: string, shrink: Shrink): void {
  const points = document.resolve(entries.get(key));
  if (Array.isArray(points)) entries.set(key, movedPoints(document, points, shrink));
}

function movedPoints(document: Document, points: PdfValue, { scale, x, y }: Shrink): number[] {
  return document.list(points).map((value, at) => (document.number(value) ?? 0) * scale + (at % 2 ? y : x));
}

function moveDestination(document: Document, destination: PdfValue[], shrink: Shrink): void {
  for (const [at, axis] of (DESTINATION_AXES.get(document.resolve(destination[1])) ?? []).entries()) {
    const value = document.number(destination[at + 2]);
    if (value !== undefined) destination[at + 2] = value * shrink.scale + shrink[axis];
  }
}

/** Every array and dictionary that the catalog leads to. Destinations hide in too many places to list. */
function containersIn(document: Document): Set<PdfValue[] | Dict> {
  const found = new Set<PdfValue[] | Dict>([document.catalog]);
  for (const container of found) {
    for (const entry of container.values()) {
      const object = entry instanceof Ref ? document.get(entry) : entry;
      if (object instanceof Map || Array.isArray(object)) found.add(object);
    }
  }
  return found;
}
