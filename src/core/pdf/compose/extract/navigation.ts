import { type Dict, dict } from '../../syntax/objects.ts';
import { setUnlessEmpty } from '../graph.ts';
import { labelsOf, setLabels } from '../labels.ts';
import { type OutlineItem, outlineOf, setOutline } from '../outline.ts';
import { type Named, nameTree } from '../trees.ts';
import type { Excerpt } from './excerpt.ts';
import type { Links } from './links.ts';

/** What the kept pages, annotations and fields do. A tag's A entry is not an action but its attributes. */
export function copyActions({ from, kept }: Excerpt, links: Links): void {
  for (const [source, { entries }] of kept) {
    if (source.has('Rect')) copyTarget(source, entries, links);
    const triggers: Dict = new Map();
    for (const [event, action] of from.dict(source.get('AA')) ?? [])
      setUnlessEmpty(triggers, event, links.action(action));
    setUnlessEmpty(entries, 'AA', triggers);
  }
}

/** Only the items that lead to a page of the part. One whose parent is gone moves up. */
export function copyOutline(excerpt: Excerpt, links: Links): void {
  const items: OutlineItem[] = [];
  const nearestKept = new Map<OutlineItem | undefined, OutlineItem | undefined>();
  for (const source of outlineOf(excerpt.from, excerpt.from.catalog)) {
    const parent = nearestKept.get(source.parent);
    nearestKept.set(source, parent);
    const destination = links.destinationOf(source.entries);
    // One that leads to no page at all is in no part.
    if (destination === undefined) excerpt.lose('navigation');
    if (!links.explicit(destination)) continue;
    const item = { entries: excerpt.copyEntries(source.entries, ['Title', 'C', 'F']), parent, isOpen: source.isOpen };
    copyTarget(source.entries, item.entries, links);
    nearestKept.set(source, item);
    items.push(item);
  }
  setOutline(excerpt.to, items);
}

export function copyDestinations({ to }: Excerpt, links: Links): void {
  const within = (named: Dict) => {
    const kept: Dict = new Map();
    for (const [name, destination] of named) setUnlessEmpty(kept, name, links.explicit(destination));
    return kept;
  };
  const older = within(links.byName);
  if (older.size > 0) to.catalog.set('Dests', to.add(older));
  const tree = nameTree(
    [...within(links.byString)].map(([name, value]): Named => [Buffer.from(name, 'latin1'), value]),
  );
  if (tree) to.catalog.set('Names', dict({ Dests: to.add(tree) }));
}

export function copyLabels({ from, to }: Excerpt, indexes: number[], count: number): void {
  if (!from.catalog.has('PageLabels')) return;
  const all = labelsOf(from, from.catalog, count);
  const labels = indexes.flatMap((index) => all[index] ?? []);
  setLabels(to, labels);
}

function copyTarget(source: Dict, target: Dict, links: Links): void {
  if (source.has('Dest')) setUnlessEmpty(target, 'Dest', links.destination(source.get('Dest')));
  if (source.has('A')) setUnlessEmpty(target, 'A', links.action(source.get('A')));
}
