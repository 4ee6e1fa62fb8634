import type { Document } from '../document/document.ts';
import { type Dict, dict, type PdfValue, type Ref } from '../syntax/objects.ts';

/** An outline (ISO 32000-2 §12.3.3) is a list of these, in reading order. */
export interface OutlineItem {
  entries: Dict;
  parent: OutlineItem | undefined;
  isOpen: boolean;
}

interface Node {
  ref: Ref;
  entries: Dict;
  last?: Node;
  /** The descendants that show while it is open. */
  visible: number;
}

export function outlineOf(document: Document, catalog: Dict): OutlineItem[] {
  const items: OutlineItem[] = [];
  const root = document.dict(catalog.get('Outlines'));
  const seen = new Set([root]);
  const pending: [PdfValue | undefined, OutlineItem | undefined][] = [[root?.get('First'), undefined]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [entries, parent] = [document.dict(next[0]), next[1]];
    if (!entries || seen.has(entries)) continue;
    seen.add(entries);
    const item = { entries, parent, isOpen: (document.number(entries.get('Count')) ?? 0) > 0 };
    items.push(item);
    pending.push([entries.get('Next'), parent], [entries.get('First'), item]);
  }
  return items;
}

/** Links `items`, whose entries hold no links yet, and makes them the document's outline. */
export function setOutline(document: Document, items: OutlineItem[]): void {
  if (items.length === 0) return;
  const nodeFor = (entries: Dict): Node => ({ ref: document.add(entries), entries, visible: 0 });
  const root = nodeFor(dict({ Type: 'Outlines' }));
  const nodes = new Map(items.map((item) => [item, nodeFor(item.entries)]));
  const parentOf = ({ parent }: OutlineItem) => (parent && nodes.get(parent)) ?? root;
  for (const [item, node] of nodes) append(parentOf(item), node);
  for (const [item, { entries, visible }] of [...nodes].reverse()) {
    if (visible > 0) entries.set('Count', item.isOpen ? visible : -visible);
    parentOf(item).visible += 1 + (item.isOpen ? visible : 0);
  }
  root.entries.set('Count', root.visible);
  document.catalog.set('Outlines', root.ref);
}

function append(parent: Node, node: Node): void {
  node.entries.set('Parent', parent.ref);
  if (parent.last) {
    parent.last.entries.set('Next', node.ref);
    node.entries.set('Prev', parent.last.ref);
  } else parent.entries.set('First', node.ref);
  parent.entries.set('Last', node.ref);
  parent.last = node;
}
