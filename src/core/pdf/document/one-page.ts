import { type Dict, dict, type PdfValue } from '../syntax/objects.ts';
import { type Document, Stream } from './document.ts';
import { type Page, setPages } from './pages.ts';

/** Gives a new document its only page. */
export function setOnlyPage(document: Document, size: number[], Resources: Dict, content: string): Page {
  const entries = dict({ MediaBox: [0, 0, ...size], Resources, Contents: document.add(Stream.of(content)) });
  const page = { ref: document.add(entries), dict: entries };
  setPages(document, [page]);
  return page;
}

/** Tags that page. Each element has its role in `S`, and owns the marked content whose identifier is its index. */
export function tagOnlyPage(
  document: Document,
  page: Page,
  elements: ({ S: string } & Record<string, PdfValue>)[],
): void {
  const [root, whole] = [document.add(null), document.add(null)];
  const kids = elements.map(({ S, ...more }, id) =>
    document.add(dict({ Type: 'StructElem', S, P: whole, Pg: page.ref, K: id, ...more })),
  );
  document.set(whole, dict({ Type: 'StructElem', S: 'Document', P: root, K: kids }));
  const ParentTree = dict({ Nums: [0, [...kids]] });
  document.set(root, dict({ Type: 'StructTreeRoot', K: [whole], ParentTree, ParentTreeNextKey: 1 }));
  page.dict.set('StructParents', 0).set('Tabs', 'S');
  document.catalog.set('StructTreeRoot', root).set('MarkInfo', dict({ Marked: true }));
}
