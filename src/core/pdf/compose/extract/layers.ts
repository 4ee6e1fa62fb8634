import { type Dict, dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { listOnce, setUnlessEmpty } from '../graph.ts';
import type { Excerpt } from './excerpt.ts';
import { Index, surveyed } from './survey.ts';

const DEEPEST_ORDER = 32;

/** Gives the index of an array's entries by the layers that they are, or have in them. */
const surveyLists = surveyed((document) => {
  const indexes = new Map<PdfValue, Index<PdfValue>>();
  return (value: PdfValue | undefined): Index<PdfValue> => {
    const list = listOnce(document);
    const layersIn = (entry: PdfValue, depth = 0): PdfValue[] =>
      Array.isArray(document.resolve(entry)) && depth < DEEPEST_ORDER
        ? list(entry).flatMap((inner) => layersIn(inner, depth + 1))
        : [document.resolve(entry)];
    const array = document.resolve(value);
    const index = indexes.get(array) ?? new Index(document.list(value), (entry) => layersIn(entry));
    indexes.set(array, index);
    return index;
  };
});

/** The entries of an array that have to do with a part's layers. */
type Near = (value: PdfValue | undefined) => PdfValue[];

/** The layers that the kept content is in, with the default configuration (ISO 32000-2 §8.11.4). */
export function copyLayers(excerpt: Excerpt): void {
  const { from, to } = excerpt;
  const properties = from.dict(from.catalog.get('OCProperties'));
  if (!properties) return;
  const layers = surveyLists(from)(properties.get('OCGs')).of(excerpt.sources()).map(from.resolve);
  const near: Near = (value) => surveyLists(from)(value).of(layers);
  const kept = (groups: PdfValue | undefined) => near(groups).flatMap((group) => excerpt.find(group) ?? []);
  const groups = kept(properties.get('OCGs'));
  if (groups.length === 0) return;

  const source: Dict = from.dict(properties.get('D')) ?? new Map();
  const configuration = excerpt.copyEntries(source, ['BaseState', 'Intent', 'ListMode']);
  // PDF/A and PDF/UA want a name. The source's may tell of any page.
  configuration.set('Name', Buffer.from('Default'));
  for (const key of ['ON', 'OFF', 'Locked']) setUnlessEmpty(configuration, key, kept(source.get(key)));
  const exclusive = near(source.get('RBGroups')).map(kept);
  setUnlessEmpty(
    configuration,
    'RBGroups',
    exclusive.filter(({ length }) => length > 0),
  );
  const automatic = from
    .dicts(source.get('AS'))
    .map((usage) => excerpt.copyEntries(usage, ['Event', 'Category']).set('OCGs', kept(usage.get('OCGs'))));
  setUnlessEmpty(configuration, 'AS', automatic);
  setUnlessEmpty(configuration, 'Order', orderOf(excerpt, near, source.get('Order')));
  to.catalog.set('OCProperties', dict({ OCGs: groups, D: configuration }));
}

/** The tree that a viewer shows. A heading stays only over layers that are all kept. */
function orderOf(excerpt: Excerpt, near: Near, order: PdfValue | undefined): PdfValue[] {
  const list = listOnce(excerpt.from);
  const prune = (value: PdfValue | undefined, depth: number): PdfValue[] => {
    const entries = depth < DEEPEST_ORDER ? list(value) : [];
    const kept = (entries.length > 0 ? near(value) : []).flatMap((entry): PdfValue[] => {
      if (!Array.isArray(excerpt.from.resolve(entry)))
        return [excerpt.find(entry) ?? null].filter((ref) => ref instanceof Ref);
      const nested = prune(entry, depth + 1);
      return nested.length > 0 ? [nested] : [];
    });
    const heading = excerpt.from.resolve(entries[0]);
    return Buffer.isBuffer(heading) && kept.length > 0 && kept.length === entries.length - 1
      ? [heading, ...kept]
      : kept;
  };
  return prune(order, 0);
}
