import type { Document } from '../document/document.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { type Numbered, numbersIn, numberTree } from './trees.ts';

/** A page's label (ISO 32000-2 §12.4.2). */
interface Label {
  /** Shared by the pages of one range. */
  style: Dict;
  number: number;
}

/** One for each page. A page outside every range has its page number, as viewers show it. */
export function labelsOf(document: Document, catalog: Dict, count: number): Label[] {
  const ranges = new Map(numbersIn(document, catalog.get('PageLabels')));
  let label = { style: dict({ S: 'D' }), number: 0 };
  return Array.from({ length: count }, (_, index) => {
    const range = document.dict(ranges.get(index));
    label = range
      ? { style: styleOf(document, range), number: document.number(range.get('St')) ?? 1 }
      : { style: label.style, number: label.number + 1 };
    return label;
  });
}

export function setLabels(document: Document, labels: Label[]): void {
  const ranges = labels.flatMap(({ style, number }, index): Numbered[] => {
    const before = labels[index - 1];
    return before?.style === style && before.number + 1 === number ? [] : [[index, new Map(style).set('St', number)]];
  });
  document.catalog.set('PageLabels', numberTree(ranges));
}

function styleOf(document: Document, range: Dict): Dict {
  const [numerals, prefix] = [document.resolve(range.get('S')), document.resolve(range.get('P'))];
  return dict({ ...(typeof numerals === 'string' && { S: numerals }), ...(Buffer.isBuffer(prefix) && { P: prefix }) });
}
