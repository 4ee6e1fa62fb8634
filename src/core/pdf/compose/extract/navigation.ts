import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import { setUnlessEmpty } from '../graph.ts';
import { labelsOf, setLabels } from '../labels.ts';
import { type OutlineItem, outlineOf, setOutline } from '../outline.ts';
import { type Named, nameTree } from '../trees.ts';
import { allPages, destinationOf, namedDestinations, resolveDestination } from './destinations.ts';
import type { Excerpt } from './excerpt.ts';
import type { Links } from './links.ts';
import { Index, surveyed } from './survey.ts';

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

const surveyNavigation = surveyed((document) => {
  const pageOf = (destination: PdfValue | undefined) => resolveDestination(document, destination).slice(0, 1);
  const outline = outlineOf(document, document.catalog);
  const { byName, byString } = namedDestinations(document);
  return {
    outline: new Index(outline, ({ entries }) => pageOf(destinationOf(document, entries))),
    hasItemWithoutPage: outline.some(({ entries }) => destinationOf(document, entries) === undefined),
    byName: new Index([...byName], ([, destination]) => pageOf(destination)),
    byString: new Index([...byString], ([, destination]) => pageOf(destination)),
  };
});
const allLabels = surveyed((document) => labelsOf(document, document.catalog, allPages(document).length));

/** Only the items that lead to a page of the part. One whose parent is gone moves up. */
export function copyOutline(excerpt: Excerpt, links: Links): void {
  const { outline, hasItemWithoutPage } = surveyNavigation(excerpt.from);
  // One that leads to no page at all is in no part.
  if (hasItemWithoutPage) excerpt.lose('navigation');
  const items = new Map<OutlineItem | undefined, OutlineItem>();
  for (const source of outline.of(excerpt.kept.keys())) {
    let above = source.parent;
    while (above && !items.has(above)) above = above.parent;
    const entries = excerpt.copyEntries(source.entries, ['Title', 'C', 'F']);
    copyTarget(source.entries, entries, links);
    items.set(source, { entries, parent: items.get(above), isOpen: source.isOpen });
  }
  setOutline(excerpt.to, [...items.values()]);
}

export function copyDestinations({ from, to, kept }: Excerpt, links: Links): void {
  const { byName, byString } = surveyNavigation(from);
  const within = (named: typeof byName) =>
    named.of(kept.keys()).map(([name, destination]) => [name, links.explicit(destination) ?? null] as const);
  const older: Dict = new Map(within(byName));
  if (older.size > 0) to.catalog.set('Dests', to.add(older));
  const tree = nameTree(within(byString).map(([name, value]): Named => [Buffer.from(name, 'latin1'), value]));
  if (tree) to.catalog.set('Names', dict({ Dests: to.add(tree) }));
}

export function copyLabels({ from, to }: Excerpt, indexes: number[]): void {
  if (!from.catalog.has('PageLabels')) return;
  const labels = indexes.flatMap((index) => allLabels(from)[index] ?? []);
  setLabels(to, labels);
}

function copyTarget(source: Dict, target: Dict, links: Links): void {
  if (source.has('Dest')) setUnlessEmpty(target, 'Dest', links.destination(source.get('Dest')));
  if (source.has('A')) setUnlessEmpty(target, 'A', links.action(source.get('A')));
}
