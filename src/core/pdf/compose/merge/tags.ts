import type { Document } from '../../document/document.ts';
import { type Dict, dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import { reachable, setUnlessEmpty } from '../graph.ts';
import { type Named, type Numbered, namesIn, nameTree, numbersIn, numberTree } from '../trees.ts';
import type { Input } from './input.ts';
import { Namespace, type Renamer } from './namespace.ts';
import { Roles } from './roles.ts';

const PARENT_KEYS = ['StructParents', 'StructParent'];
const LISTS = ['Namespaces', 'PronunciationLexicon', 'AF'];

/** Joins the structure trees (ISO 32000-2 §14.7). */
export function mergeTags(result: Document, inputs: Input[]): void {
  const parents: Numbered[] = [];
  const trees = inputs.flatMap((input) => {
    const root = result.dict(input.catalog.get('StructTreeRoot'));
    renumberParents(result, input, root, parents);
    return root ? [{ input, root }] : [];
  });
  if (trees.length === 0) return;

  const [roles, classNames, idNames] = [new Roles(result), new Namespace(), new Namespace()];
  const classes: Dict = new Map();
  const ids: Named[] = [];
  const tops = trees.flatMap(({ input, root }) => {
    const elements = reachable(result, result.dicts(root.get('K')), 'K');
    roles.add(result.dict(root.get('RoleMap')), elements);
    addClasses(result, root, elements, classNames.next(), classes);
    addIds(result, root, input, idNames.next(), ids);
    return topsOf(result, root, input);
  });

  const root = dict({ Type: 'StructTreeRoot', ParentTree: result.add(numberTree(parents)) });
  const ref = result.add(root.set('ParentTreeNextKey', parents.length));
  root.set('K', adopt(result, ref, tops));
  setUnlessEmpty(root, 'RoleMap', roles.map);
  setUnlessEmpty(root, 'ClassMap', classes);
  setUnlessEmpty(root, 'IDTree', ids.length > 0 ? result.add(nameTree(ids) ?? null) : undefined);
  for (const key of LISTS)
    setUnlessEmpty(
      root,
      key,
      trees.flatMap((tree) => result.list(tree.root.get(key))),
    );
  result.catalog.set('StructTreeRoot', ref);
  setUnlessEmpty(result.catalog, 'MarkInfo', markInfoOf(result, inputs));
}

/** A key that its own parent tree lacks is removed, or it would lead into another document's. */
function renumberParents(result: Document, { dicts }: Input, root: Dict | undefined, parents: Numbered[]): void {
  const keys = new Map<number | undefined, number>();
  for (const [key, value] of numbersIn(result, root?.get('ParentTree'))) {
    keys.set(key, parents.length);
    parents.push([parents.length, value]);
  }
  for (const entries of dicts) {
    for (const name of PARENT_KEYS) {
      if (!entries.has(name)) continue;
      const key = keys.get(result.number(entries.get(name)));
      if (key === undefined) entries.delete(name);
      else entries.set(name, key);
    }
  }
}

function addClasses(result: Document, root: Dict, elements: Dict[], renamer: Renamer, classes: Dict): void {
  for (const [name, value] of result.dict(root.get('ClassMap')) ?? []) classes.set(renamer.name(name), value);
  renameIn(result, elements, 'C', renamer);
}

/** Table cells name their headers by ID (§14.8.5.7). */
function addIds(result: Document, root: Dict, { dicts }: Input, renamer: Renamer, ids: Named[]): void {
  for (const [id, element] of namesIn(result, root.get('IDTree'))) ids.push([renamer.string(id), element]);
  const elements = dicts.filter((entries) => entries.has('ID') && entries.has('S') && entries.has('P'));
  renameIn(result, elements, 'ID', renamer);
  renameIn(result, dicts, 'Headers', renamer);
}

/** The entry holds one name, or an array of them that others may share. */
function renameIn(result: Document, holders: Dict[], key: string, renamer: Renamer): void {
  const done = new Set<PdfValue>();
  for (const holder of holders) {
    const value = result.resolve(holder.get(key));
    if (typeof value === 'string' || Buffer.isBuffer(value)) holder.set(key, renamer.value(value));
    if (!Array.isArray(value) || done.has(value)) continue;
    done.add(value);
    for (const [index, entry] of value.entries()) {
      if (!result.dict(entry)) value[index] = renamer.value(result.resolve(entry));
    }
  }
}

/** A document's top elements, which take on its language where the result has another (§14.9.2). */
function topsOf(result: Document, root: Dict, { catalog }: Input): Ref[] {
  const language = result.resolve(catalog.get('Lang'));
  const differs = language !== null && textOf(language) !== textOf(result.resolve(result.catalog.get('Lang')));
  return result.list(root.get('K')).flatMap((kid) => {
    const element = result.dict(kid);
    if (!element) return [];
    if (differs && !element.has('Lang')) element.set('Lang', language);
    return kid instanceof Ref ? kid : result.add(element);
  });
}

/** Gives the root's kids. In PDF 2.0's namespace, it has a single Document (ISO 14289-2 §8.2.5.2). */
function adopt(result: Document, root: Ref, tops: Ref[]): Ref[] {
  const elements = result.dicts(tops);
  const isWrapped = elements.length > 1 && elements.every((top) => top.get('S') === 'Document' && top.has('NS'));
  const NS = elements[0]?.get('NS') ?? null;
  const parent = isWrapped ? result.add(dict({ Type: 'StructElem', S: 'Document', NS, P: root, K: tops })) : root;
  for (const element of elements) element.set('P', parent);
  return isWrapped ? [parent] : tops;
}

/** A flag holds if any document sets it: without Marked, readers would ignore the tags that there are. */
function markInfoOf(result: Document, inputs: Input[]): Dict {
  const flags = inputs.flatMap(({ catalog }) => [...(result.dict(catalog.get('MarkInfo')) ?? [])]);
  return new Map(flags.filter(([, value]) => result.resolve(value) === true));
}
