import type { Document } from '../../document/document.ts';
import type { Dict, PdfValue } from '../../syntax/objects.ts';
import { listOnce } from '../graph.ts';
import { numbersIn } from '../trees.ts';
import { Index, surveyed } from './survey.ts';

/** An element of the source's structure tree. */
export interface Element {
  source: Dict;
  parent: Element | undefined;
  /** Among its parent's kids. */
  position: number;
  children: Element[];
  content: { position: number; kid: PdfValue }[];
  /** Whether it lists an element that has its place elsewhere. */
  hasStrangers: boolean;
  /** Whether nothing in it names a page or any content, as in an empty cell. */
  isEmpty: boolean;
  /** How many of its children are not empty. */
  filled: number;
}

const elementOf = (source: Dict, parent?: Element, position = 0): Element => ({
  ...{ source, parent, position, children: [], content: [] },
  ...{ hasStrangers: false, isEmpty: true, filled: 0 },
});

/** The structure tree, if there is one. Its elements are found by themselves, and by the pages and objects that they name. */
export const structureOf = surveyed((document) => {
  const source = document.dict(document.catalog.get('StructTreeRoot'));
  if (!source) return undefined;
  const root = elementOf(source);
  const elements = walk(document, root);
  const ownersOf = ({ source, content }: Element) => {
    const holders = [source, ...content.flatMap(({ kid }) => (kid instanceof Map ? kid : []))];
    return [source, ...holders.flatMap((holder) => ['Pg', 'Obj'].map((key) => document.dict(holder.get(key))))];
  };
  return {
    root,
    elements: new Index(elements, ownersOf),
    parents: new Map<number | undefined, PdfValue>(numbersIn(document, source.get('ParentTree'))),
  };
});

export type Structure = NonNullable<ReturnType<typeof structureOf>>;

function walk(document: Document, root: Element): Element[] {
  const [elements, seen, list] = [[root], new Set([root.source]), listOnce(document)];
  for (const element of elements) {
    for (const [position, value] of list(element.source.get('K')).entries()) {
      const kid = document.resolve(value);
      if (!(kid instanceof Map && kid.has('S'))) element.content.push({ position, kid });
      else if (seen.has(kid)) element.hasStrangers = true;
      else {
        seen.add(kid);
        element.children.push(elements[elements.push(elementOf(kid, element, position)) - 1] as Element);
      }
    }
  }
  for (const element of elements.toReversed()) {
    const { source, parent, content, hasStrangers, filled } = element;
    element.isEmpty = !document.dict(source.get('Pg')) && content.length + filled === 0 && !hasStrangers;
    if (parent && !element.isEmpty) parent.filled++;
  }
  return elements;
}
