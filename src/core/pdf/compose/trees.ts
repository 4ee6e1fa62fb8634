import type { Document } from '../document/document.ts';
import { type Dict, dict, type PdfValue } from '../syntax/objects.ts';
import { listOnce, reachable } from './graph.ts';

export type Named = [name: Buffer, value: PdfValue];
export type Numbered = [key: number, value: PdfValue];

/** The entries of a name tree (ISO 32000-2 §7.9.6). */
export function namesIn(document: Document, tree: PdfValue | undefined): Named[] {
  return entriesOf(document, tree, 'Names').filter((entry): entry is Named => Buffer.isBuffer(entry[0]));
}

/** The entries of a number tree (§7.9.7), in order. */
export function numbersIn(document: Document, tree: PdfValue | undefined): Numbered[] {
  return entriesOf(document, tree, 'Nums')
    .filter((entry): entry is Numbered => typeof entry[0] === 'number')
    .sort(([a], [b]) => a - b);
}

export function nameTree(entries: Named[]): Dict | undefined {
  return entries.length > 0 ? dict({ Names: entries.toSorted(([a], [b]) => a.compare(b)).flat() }) : undefined;
}

export function numberTree(entries: Numbered[]): Dict {
  return dict({ Nums: entries.toSorted(([a], [b]) => a - b).flat() });
}

function entriesOf(document: Document, tree: PdfValue | undefined, key: string): [PdfValue, PdfValue][] {
  const entries: [PdfValue, PdfValue][] = [];
  const list = listOnce(document);
  for (const node of reachable(document, document.dicts(tree), 'Kids')) {
    const pairs = list(node.get(key));
    for (let at = 0; at + 1 < pairs.length; at += 2) entries.push([document.resolve(pairs[at]), pairs[at + 1] ?? null]);
  }
  return entries;
}
