import { type Dict, dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { collectDicts, setUnlessEmpty } from '../graph.ts';
import { type Named, type Numbered, nameTree, numberTree } from '../trees.ts';
import { attributesOf } from './attributes.ts';
import { structureOf } from './elements.ts';
import type { Excerpt } from './excerpt.ts';
import { keptTags, Tag } from './tag-tree.ts';

const STRUCTURAL = ['Type', 'S', 'NS', 'Lang', 'C', 'R'];
/** An element's own words describe all of it, so they stay only if all of it is in the part. */
const WORDS = ['T', 'Alt', 'ActualText', 'E', 'Phoneme', 'PhoneticAlphabet', 'AF'];

/** The structure tree (ISO 32000-2 §14.7), cut down to the elements that lead to the part's content. */
export function copyTags(excerpt: Excerpt): void {
  const { from, to } = excerpt;
  const structure = structureOf(from);
  if (!structure) return;
  const [{ source }, { parents }] = [structure.root, structure];
  const tags = keptTags(excerpt, structure);
  const { ref, entries: root } = excerpt.keep(source);
  for (const tag of tags) excerpt.keep(tag.source);
  for (const tag of tags) copyKids(excerpt, tag);

  const elements = tags.slice(1);
  const ids = elements.flatMap((tag) => idOf(excerpt, tag));
  const known = new Set(ids.map(([id]) => id.toString('latin1')));
  for (const tag of elements) copyElement(excerpt, tag, known);
  root.set('Type', 'StructTreeRoot');
  setUnlessEmpty(root, 'IDTree', ids.length > 0 ? to.add(nameTree(ids) ?? null) : undefined);
  setUnlessEmpty(root, 'RoleMap', rolesOf(excerpt, source, elements));
  setUnlessEmpty(root, 'ClassMap', classesOf(excerpt, source, elements, known));
  setUnlessEmpty(
    root,
    'Namespaces',
    from.list(source.get('Namespaces')).flatMap((space) => excerpt.find(space) ?? []),
  );
  copyParentTree(excerpt, parents, root);
  to.catalog.set('StructTreeRoot', ref);
  excerpt.copyEntries(from.catalog, ['MarkInfo'], to.catalog);
}

const isWhole = ({ inside, outside }: Tag) => inside && !outside;

function copyKids(excerpt: Excerpt, { source, parent, page, kids }: Tag): void {
  const { entries } = excerpt.keep(source);
  const kept = kids.flatMap((kid) => (kid instanceof Tag ? (kid.isKept ? excerpt.keep(kid.source).ref : []) : [kid]));
  setUnlessEmpty(entries, 'K', kept);
  setUnlessEmpty(entries, 'P', parent && excerpt.keep(parent.source).ref);
  setUnlessEmpty(entries, 'Pg', excerpt.find(page));
}

function idOf(excerpt: Excerpt, tag: Tag): Named[] {
  const id = excerpt.from.resolve(tag.source.get('ID'));
  if (!Buffer.isBuffer(id) || tag.outside) return [];
  const { ref, entries } = excerpt.keep(tag.source);
  entries.set('ID', id);
  return [[id, ref]];
}

function copyElement(excerpt: Excerpt, tag: Tag, ids: Set<string>): void {
  const { source } = tag;
  const entries = excerpt.copyEntries(source, STRUCTURAL, excerpt.keep(source).entries);
  if (isWhole(tag)) excerpt.copyEntries(source, WORDS, entries);
  setUnlessEmpty(entries, 'A', attributesOf(excerpt, source.get('A'), { ids, withWords: isWhole(tag) }));
  setUnlessEmpty(
    entries,
    'Ref',
    excerpt.from.list(source.get('Ref')).flatMap((target) => excerpt.find(target) ?? []),
  );
}

function namesUsed({ from }: Excerpt, elements: Tag[], key: string): Set<string> {
  const values = elements.flatMap(({ source }) => from.list(source.get(key))).map(from.resolve);
  return new Set(values.filter((value) => typeof value === 'string'));
}

function rolesOf(excerpt: Excerpt, root: Dict, elements: Tag[]): Dict {
  const all = excerpt.from.dict(root.get('RoleMap'));
  const roles = dict({});
  const used = namesUsed(excerpt, elements, 'S');
  for (const role of used) {
    const meaning = excerpt.from.resolve(all?.get(role));
    if (typeof meaning !== 'string') continue;
    roles.set(role, meaning);
    used.add(meaning);
  }
  return roles;
}

function classesOf(excerpt: Excerpt, root: Dict, elements: Tag[], ids: Set<string>): Dict {
  const all = excerpt.from.dict(root.get('ClassMap'));
  const classes = dict({});
  const ofWhole = namesUsed(excerpt, elements.filter(isWhole), 'C');
  for (const name of namesUsed(excerpt, elements, 'C')) {
    setUnlessEmpty(classes, name, attributesOf(excerpt, all?.get(name), { ids, withWords: ofWhole.has(name) }));
  }
  return classes;
}

/** The entries that the part's pages, annotations and XObjects have keys to. */
function copyParentTree(excerpt: Excerpt, parents: Map<number | undefined, PdfValue>, root: Dict): void {
  const { from, to } = excerpt;
  const dicts: Dict[] = [];
  for (let number = 1; number < to.size; number++) collectDicts(to, new Ref(number), dicts);
  const entries: Numbered[] = [];
  for (const holder of dicts) {
    for (const key of ['StructParents', 'StructParent'].filter((name) => holder.has(name))) {
      const source = from.resolve(parents.get(to.number(holder.get(key))));
      const owners = Array.isArray(source) ? source.map((owner) => excerpt.find(owner) ?? null) : excerpt.find(source);
      if (owners) holder.set(key, entries.push([entries.length, owners]) - 1);
      else holder.delete(key);
    }
  }
  root.set('ParentTree', to.add(numberTree(entries))).set('ParentTreeNextKey', entries.length);
}
