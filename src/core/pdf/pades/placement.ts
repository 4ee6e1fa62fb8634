import { invalid } from '../../errors.ts';
import { malformed } from '../damage.ts';
import { type Document, Stream } from '../document/document.ts';
import { type Box, transformBox, type View, viewOf } from '../document/pages.ts';
import { type Dict, dict, type PdfValue, type Ref } from '../syntax/objects.ts';
import { Entries } from './entries.ts';
import type { Survey } from './survey.ts';

export interface Visible {
  /** From 0. */
  page: number;
  /** On the page as a reader sees it: see `viewOf`. Default: at the left margin, above the footer. */
  box?: Box | undefined;
  /** Gives a form XObject of that size. */
  draw(document: Document, width: number, height: number): Ref;
}

/** Where a signature's widget goes, and what it shows. */
interface Placement {
  page: Entries;
  rectangle: Box;
  appearance?: Ref;
}

/** Allows for a page size that was rounded. */
const TOLERANCE = 0.01;

export function placeVisibly(document: Document, { page: wanted, box: given, draw }: Visible): Placement {
  const { page, view } = pageAt(document, wanted);
  const box = given ?? defaultBox(view);
  const [left, bottom, right, top] = box;
  const [width, height] = [right - left, top - bottom];
  const margin = Math.min(left, bottom, view.width - right, view.height - top);
  if (!(width > 0 && height > 0 && margin >= -TOLERANCE)) {
    const size = `${Math.round(view.width)} by ${Math.round(view.height)} points`;
    throw invalid(
      `The signature's box [${box.join(', ')}] is empty or not inside page ${wanted + 1}, which is ${size}. Move it.`,
    );
  }
  // ISO 32000-2 §12.5.5: a viewer turns the appearance by its matrix, then fits it to the rectangle.
  const entries = formEntries([0, 0, width, height], dict({ XObject: dict({ Look: draw(document, width, height) }) }));
  const appearance = document.add(Stream.of('/Look Do', entries.set('Matrix', [...view.matrix.slice(0, 4), 0, 0])));
  return { page, rectangle: transformBox(box, view.matrix), appearance };
}

function defaultBox({ width, height }: View): Box {
  const [left, right] = width >= 236 ? [36, 236] : [0.06 * width, 0.94 * width];
  const [bottom, top] = height >= 92 ? [48, 92] : [0.06 * height, 0.54 * height];
  return [left, bottom, right, top];
}

/** A point that is not inside the page, so that PDF/UA asks for no tag. PDF/A-1 asks for an appearance even so. */
export function placeInvisibly(document: Document, { isSigned, isFrozen }: Survey): Placement {
  // A signed page cannot be given the tab order that PDF/UA requires, so one that has it is preferred.
  const ordered = isSigned ? [...leavesOf(document)].findIndex(({ node }) => document.dict(node)?.has('Tabs')) : 0;
  const { page, view } = pageAt(document, Math.max(ordered, 0));
  const [left, bottom] = transformBox([0, 0, view.width, view.height], view.matrix);
  const [x, y] = [Math.min(0, Math.floor(left)), Math.min(0, Math.floor(bottom))];
  const rectangle: Box = [x, y, x, y];
  // To pyHanko even an empty appearance is form filling, which a frozen file does not allow its timestamp.
  if (isFrozen) return { page, rectangle };
  return { page, rectangle, appearance: document.add(Stream.of('', formEntries([0, 0, 0, 0], new Map()))) };
}

const formEntries = (box: Box, resources: Dict) =>
  dict({ Type: 'XObject', Subtype: 'Form', BBox: box, Resources: resources });

function pageAt(document: Document, wanted: number): { page: Entries; view: View } {
  let count = 0;
  for (const { node, geometry } of leavesOf(document)) {
    if (count++ !== wanted) continue;
    const page = Entries.at(document, node);
    if (!page) throw malformed('a page is not an object of its own');
    return { page, view: viewOf(document, { ref: page.holder, dict: geometry }) };
  }
  throw invalid(
    `The signature is to go on page ${wanted + 1}, but the PDF's page count is ${count}. Choose a page that it has.`,
  );
}

/** Unlike `pagesOf`, this leaves the pages as they are: to an earlier signature, any other new entry is tampering. */
function* leavesOf(document: Document): Generator<{ node: PdfValue; geometry: Dict }> {
  const branches = new Set<Dict>();
  const pending = [{ node: document.catalog.get('Pages') ?? null, inherited: dict({}) }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const entries = document.dict(next.node);
    if (!entries) throw malformed('a page is missing');
    const geometry = dict({ UserUnit: entries.get('UserUnit') ?? null });
    for (const key of ['MediaBox', 'CropBox', 'Rotate']) {
      geometry.set(key, document.resolve(entries.get(key)) ?? next.inherited.get(key) ?? null);
    }
    if (!entries.has('Kids')) {
      yield { node: next.node, geometry };
      continue;
    }
    if (branches.has(entries)) throw malformed('its page tree has a loop');
    branches.add(entries);
    for (const node of document.list(entries.get('Kids')).toReversed()) pending.push({ node, inherited: geometry });
  }
}
