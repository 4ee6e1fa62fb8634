import { type Field, fieldsOf, formOf } from '../../forms/fields.ts';
import { type Dict, dict, type PdfValue, type Ref } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import { setUnlessEmpty } from '../graph.ts';
import { narrowButtons } from './buttons.ts';
import type { Excerpt } from './excerpt.ts';
import type { Links } from './links.ts';

/** These go on the field that has the widgets. An ancestor serves other pages' fields too, and keeps only its name. */
const INHERITED = ['FT', 'Ff', 'V', 'DV', 'DA', 'Q', 'DS', 'RV', 'MaxLen', 'Opt', 'TI', 'I'];
const OWN = ['TU', 'TM'];

/** The fields that have a widget on a kept page. */
export function copyForm(excerpt: Excerpt, links: Links): void {
  const { from, to } = excerpt;
  const fields = fieldsOf(from)
    .map((field) => ({ field, widgets: field.widgets.filter((widget) => excerpt.kept.has(widget)) }))
    .filter(({ widgets }) => widgets.length > 0);
  if (fields.length === 0) return;
  const tree = new FieldTree(excerpt);
  for (const { field, widgets } of fields) {
    for (const widget of widgets) tree.attach([...new Set([widget, ...field.lineage])]);
    copyField(excerpt, field, widgets);
    for (const name of namesOf(field)) links.fieldNames.add(name);
  }

  const source = formOf(from);
  const form = excerpt.copyEntries(source, ['DA', 'Q', 'NeedAppearances'], dict({ Fields: tree.roots }));
  setUnlessEmpty(
    form,
    'CO',
    from.list(source?.get('CO')).flatMap((field) => excerpt.find(field) ?? []),
  );
  if (source) setUnlessEmpty(form, 'DR', defaultResources(excerpt, source, form));
  to.catalog.set('AcroForm', to.add(form));
}

class FieldTree {
  readonly roots: Ref[] = [];
  readonly #excerpt: Excerpt;
  readonly #attached = new Set<Dict>();

  constructor(excerpt: Excerpt) {
    this.#excerpt = excerpt;
  }

  /** Takes a widget and then its ancestors. */
  attach(lineage: Dict[]): void {
    const excerpt = this.#excerpt;
    for (const [index, node] of lineage.entries()) {
      if (this.#attached.has(node)) return;
      this.#attached.add(node);
      const { ref, entries } = excerpt.keep(node);
      excerpt.copyEntries(node, ['T'], entries);
      const above = lineage[index + 1];
      const parent = above && excerpt.keep(above);
      const siblings = parent ? excerpt.to.list(parent.entries.get('Kids')) : this.roots;
      siblings.push(ref);
      parent?.entries.set('Kids', siblings);
      setUnlessEmpty(entries, 'Parent', parent?.ref);
    }
  }
}

function copyField(excerpt: Excerpt, field: Field, widgets: Dict[]): void {
  const { entries } = excerpt.keep(field.dict);
  excerpt.copyEntries(field.dict, OWN, entries);
  for (const key of INHERITED)
    excerpt.copyEntries(
      field.lineage.find((node) => node.has(key)),
      [key],
      entries,
    );
  // Some producers give each widget of one field a value of its own. The field's may then be another page's.
  for (const widget of widgets) excerpt.copyEntries(widget, [...OWN, ...INHERITED], excerpt.keep(widget).entries);
  const isCut = widgets.length < field.widgets.length;
  if (isCut && widgets.every((widget) => widget.has('V'))) {
    for (const key of ['V', 'DV', 'RV']) entries.delete(key);
    excerpt.copyEntries(widgets[0], ['V'], entries);
  }
  if (isCut && (field.kind === 'radio' || field.kind === 'checkBox')) narrowButtons(excerpt, field, widgets);
  if (field.kind === 'signature') for (const node of [field.dict, ...widgets]) excerpt.keep(node).entries.delete('V');
}

/** Its full name, and those of its ancestors. */
function namesOf({ document, lineage }: Field): string[] {
  const parts = lineage.flatMap((node) => textOf(document.resolve(node.get('T'))) ?? []).reverse();
  return parts.map((_, index) => parts.slice(0, index + 1).join('.'));
}

/** The fonts that the kept default appearances name, and what appearances without resources took from the form. */
function defaultResources(excerpt: Excerpt, source: Dict, form: Dict): PdfValue {
  for (const entries of [form, ...[...excerpt.kept.values()].map((kept) => kept.entries)]) {
    const style = excerpt.to.resolve(entries.get('DA'));
    if (Buffer.isBuffer(style)) excerpt.usage.addContent(style, source);
  }
  return excerpt.copy(excerpt.usage.resourcesOf(source));
}
