import { calculationsOf, removeCalculations } from '../../forms/calculate.ts';
import { type Field, fieldsOf, formOf, withGroups } from '../../forms/fields.ts';
import { type Dict, dict, type PdfValue, type Ref } from '../../syntax/objects.ts';
import { setUnlessEmpty } from '../graph.ts';
import { narrowButtons } from './buttons.ts';
import type { Excerpt } from './excerpt.ts';
import type { Links } from './links.ts';
import { Index, surveyed } from './survey.ts';

/** These go on the field that has the widgets. An ancestor serves other pages' fields too, and keeps only its name. */
const INHERITED = ['FT', 'Ff', 'V', 'DV', 'DA', 'Q', 'DS', 'RV', 'MaxLen', 'Opt', 'TI', 'I'];
const OWN = ['TU', 'TM', 'SV'];

const surveyForm = surveyed((document) => {
  const fields = fieldsOf(document);
  const widgets = fields.flatMap((field) => field.widgets.map((widget, position) => ({ field, widget, position })));
  return {
    count: fields.length,
    hidden: fields.filter((field) => field.widgets.length === 0 && field.texts.some(Boolean)).map(({ name }) => name),
    widgets: new Index(widgets, ({ widget }) => [widget]),
    calculations: new Index(calculationsOf(document, fields), ({ field }) => [field]),
    order: new Index(document.list(formOf(document)?.get('CO')), (entry) => [document.dict(entry)]),
  };
});

/** By field, its widgets that a part has, each with its position among them all. */
export type KeptFields = Map<Field, Map<Dict, number>>;

/** The fields that have a widget on a kept page. */
export function copyForm(excerpt: Excerpt, links: Links): KeptFields {
  const { from, to } = excerpt;
  const survey = surveyForm(from);
  for (const name of survey.hidden) excerpt.lose('hidden_fields', name);
  const fields: KeptFields = new Map();
  for (const { field, widget, position } of survey.widgets.of(excerpt.kept.keys()))
    fields.set(field, (fields.get(field) ?? new Map()).set(widget, position));
  if (fields.size === 0) return fields;
  const tree = new FieldTree(excerpt);
  for (const [field, widgets] of fields) {
    for (const widget of widgets.keys()) tree.attach([...new Set([widget, ...field.lineage])]);
    copyField(excerpt, field, widgets);
    for (const name of withGroups(field.name)) links.fieldNames.add(name);
  }

  const source = formOf(from);
  const form = excerpt.copyEntries(source, ['DA', 'Q'], dict({ Fields: tree.roots }));
  setUnlessEmpty(
    form,
    'CO',
    survey.order.of(excerpt.kept.keys()).flatMap((field) => excerpt.find(field) ?? []),
  );
  if (source) setUnlessEmpty(form, 'DR', defaultResources(excerpt, source, form));
  to.catalog.set('AcroForm', to.add(form));
  return fields;
}

/** A calculation that reads another part's field, or calls the document's scripts, would go wrong at the first edit. */
export function dropBrokenCalculations({ from, to, kept, lose }: Excerpt, fields: KeptFields): void {
  const { count, calculations } = surveyForm(from);
  const broken = calculations
    .of(fields.keys())
    .filter(
      ({ operands, isOpen, usesFunctions }) =>
        usesFunctions || (isOpen ? fields.size < count : !operands.every((operand) => fields.has(operand))),
    );
  for (const { field } of broken) lose('calculation', field.name);
  const holders = broken.flatMap(({ field }) => [field.dict, ...(fields.get(field)?.keys() ?? [])]);
  removeCalculations(
    to,
    formOf(to),
    holders.flatMap((holder) => kept.get(holder)?.entries ?? []),
  );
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

function copyField(excerpt: Excerpt, field: Field, positions: Map<Dict, number>): void {
  const widgets = [...positions.keys()];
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
  if (isCut && (field.kind === 'radio' || field.kind === 'checkBox')) narrowButtons(excerpt, field, positions);
  // A lock lists fields, so `copy` would take it for a form.
  const lock = excerpt.from.dict(field.dict.get('Lock'));
  if (lock) entries.set('Lock', excerpt.to.add(excerpt.copyEntries(lock, ['Type', 'Action', 'Fields', 'P'])));
  if (field.kind === 'signature') for (const node of [field.dict, ...widgets]) excerpt.keep(node).entries.delete('V');
}

/** The fonts that the kept default appearances name, and what appearances without resources took from the form. */
function defaultResources(excerpt: Excerpt, source: Dict, form: Dict): PdfValue {
  for (const entries of [form, ...[...excerpt.kept.values()].map((kept) => kept.entries)]) {
    const style = excerpt.to.resolve(entries.get('DA'));
    if (Buffer.isBuffer(style)) excerpt.usage.addContent(style, source);
  }
  return excerpt.copy(excerpt.usage.resourcesOf(source));
}
