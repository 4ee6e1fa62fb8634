import { malformed } from '../damage.ts';
import { type Dict, dict, type PdfValue, Ref } from '../syntax/objects.ts';
import type { Document } from './document.ts';

export interface Page {
  ref: Ref;
  dict: Dict;
}

/** `[a b c d e f]`, as in ISO 32000-2 §8.3.4. */
export type Matrix = [number, number, number, number, number, number];

/** Left, bottom, right, top. */
export type Box = [number, number, number, number];

/** A page as a reader sees it: upright, cropped, in points, with the origin at the bottom left. */
export interface View {
  width: number;
  height: number;
  /** From the view to the page's own space. */
  matrix: Matrix;
}

const INHERITED = ['Resources', 'MediaBox', 'CropBox', 'Rotate'];
const LETTER: Box = [0, 0, 612, 792];
/** A side or a unit below this is none: the six decimals that we write could place nothing on it. */
const LEAST_LENGTH = 0.001;

/** The pages in order. What a page inherits (§7.7.3.4) is put on the page itself, and shared, not copied. */
export function pagesOf(document: Document): Page[] {
  const pages: Page[] = [];
  const seen = new Set<Dict>();
  const pending: { node: PdfValue; parent?: Dict }[] = [{ node: document.catalog.get('Pages') ?? null }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, parent } = next;
    const entries = document.dict(node);
    if (!entries) throw malformed('a page is missing');
    for (const key of INHERITED) {
      const inherited = parent?.get(key);
      if (inherited !== undefined && document.resolve(entries.get(key)) === null) entries.set(key, inherited);
    }
    if (entries.has('Kids')) {
      if (seen.has(entries)) throw malformed('its page tree has a loop');
      for (const kid of document.list(entries.get('Kids')).toReversed()) pending.push({ node: kid, parent: entries });
    } else if (node instanceof Ref && !seen.has(entries)) {
      pages.push({ ref: node, dict: entries });
    } else {
      // A page that is listed twice, or is written into its parent, gets an object of its own.
      const own = new Map(entries);
      pages.push({ ref: document.add(own), dict: own });
    }
    seen.add(entries);
  }
  return pages;
}

/** Replaces the page tree with one level that holds `pages`. */
export function setPages(document: Document, pages: Page[]): void {
  const root = document.add(dict({ Type: 'Pages', Kids: pages.map(({ ref }) => ref), Count: pages.length }));
  for (const page of pages) page.dict.set('Type', 'Page').set('Parent', root);
  document.catalog.set('Pages', root);
}

/** A rectangle with its corners in order (§7.9.5). */
export function boxOf(document: Document, value: PdfValue | undefined): Box | undefined {
  const [x1, y1, x2, y2] = document.list(value).map((entry) => document.number(entry));
  if (x1 === undefined || y1 === undefined || x2 === undefined || y2 === undefined) return undefined;
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

export function viewOf(document: Document, { dict: page }: Page): View {
  const [left, bottom, right, top] = visibleBox(document, page);
  const stated = Math.abs(document.number(page.get('UserUnit')) ?? 1);
  const unit = stated >= LEAST_LENGTH ? stated : 1;
  const [across, up, step] = [(right - left) * unit, (top - bottom) * unit, 1 / unit];
  switch ((((document.number(page.get('Rotate')) ?? 0) % 360) + 360) % 360) {
    case 90:
      return { width: up, height: across, matrix: [0, step, -step, 0, right, bottom] };
    case 180:
      return { width: across, height: up, matrix: [-step, 0, 0, -step, right, top] };
    case 270:
      return { width: up, height: across, matrix: [0, -step, step, 0, left, top] };
    default:
      return { width: across, height: up, matrix: [step, 0, 0, step, left, bottom] };
  }
}

/** The smallest upright box that holds `box` once it is transformed. */
export function transformBox([left, bottom, right, top]: Box, [a, b, c, d, e, f]: Matrix): Box {
  const corners = [left, right].flatMap((x) =>
    [bottom, top].map((y) => [a * x + c * y + e, b * x + d * y + f] as const),
  );
  const [xs, ys] = [corners.map(([x]) => x), corners.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** §14.11.2: the crop box, as far as it lies in the media box. */
function visibleBox(document: Document, page: Dict): Box {
  const hasArea = (box: Box | undefined): box is Box =>
    box !== undefined && Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST_LENGTH;
  const given = boxOf(document, page.get('MediaBox'));
  const media = hasArea(given) ? given : LETTER;
  const [left, bottom, right, top] = boxOf(document, page.get('CropBox')) ?? media;
  const box: Box = [
    Math.max(left, media[0]),
    Math.max(bottom, media[1]),
    Math.min(right, media[2]),
    Math.min(top, media[3]),
  ];
  return hasArea(box) ? box : media;
}
