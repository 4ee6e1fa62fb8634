import { about } from '../../errors.ts';
import { malformed } from '../damage.ts';
import type { Document } from '../document/document.ts';
import { pagesOf } from '../document/pages.ts';
import { asNumber, type Dict, type PdfValue } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';

/** The bit of each field flag, counted from 1 as in ISO 32000-2 §12.7.5. */
const FLAGS = {
  readOnly: 1,
  required: 2,
  multiline: 13,
  password: 14,
  radio: 16,
  pushButton: 17,
  combo: 18,
  edit: 19,
  multiSelect: 22,
  comb: 25,
};
const DEEPEST_FIELD = 100;

export type FieldKind = 'text' | 'combo' | 'list' | 'checkBox' | 'radio' | 'pushButton' | 'signature' | 'unknown';

/** A field that holds a value, with the widgets that show it. */
export class Field {
  readonly document: Document;
  readonly dict: Dict;
  /** The field itself, then its ancestors. */
  readonly lineage: Dict[];
  readonly widgets: Dict[] = [];

  constructor(document: Document, dict: Dict, ancestors: Dict[]) {
    this.document = document;
    this.dict = dict;
    this.lineage = [dict, ...ancestors];
  }

  /** Fully qualified (§12.7.4.2). */
  get name(): string {
    const parts = this.lineage.flatMap((node) => textOf(this.document.resolve(node.get('T'))) ?? []);
    return parts.reverse().join('.');
  }

  get kind(): FieldKind {
    const type = this.entry('FT');
    if (type === 'Tx') return 'text';
    if (type === 'Ch') return this.is('combo') ? 'combo' : 'list';
    if (type === 'Btn') return this.is('pushButton') ? 'pushButton' : this.is('radio') ? 'radio' : 'checkBox';
    return type === 'Sig' ? 'signature' : 'unknown';
  }

  /** Its text, or the options that are chosen. */
  get texts(): string[] {
    return this.textsIn(this.dict);
  }

  /** Some producers give a widget a value of its own, or write a text as a number or a name. */
  textsIn(widget: Dict): string[] {
    const { document } = this;
    const holder = [widget, ...this.lineage].find((node) => node.has('V'));
    return document.list(holder?.get('V')).flatMap((entry) => {
      const value = document.stream(entry) ? document.content(entry) : document.resolve(entry);
      if (typeof value === 'string') return this.entry('FT') === 'Btn' ? [] : value;
      return textOf(value) ?? asNumber(value)?.toString() ?? [];
    });
  }

  get options(): { value: string; label: string }[] {
    const { document } = this;
    return document.list(this.entry('Opt')).map((option) => {
      const [value = '', label = value] = document.list(option).map((text) => textOf(document.resolve(text)));
      return { value, label };
    });
  }

  /** An entry that may be inherited, resolved. */
  entry(key: string): PdfValue {
    for (const node of this.lineage) {
      const value = this.document.resolve(node.get(key));
      if (value !== null) return value;
    }
    return null;
  }

  is(flag: keyof typeof FLAGS): boolean {
    return ((asNumber(this.entry('Ff')) ?? 0) & (1 << (FLAGS[flag] - 1))) !== 0;
  }
}

export function formOf(document: Document): Dict | undefined {
  return document.dict(document.catalog.get('AcroForm'));
}

export function asksForRedrawing(document: Document): boolean {
  return document.resolve(formOf(document)?.get('NeedAppearances')) === true;
}

/** A full name, and those of the groups that it is in. */
export function withGroups(name: string): string[] {
  const parts = name.split('.', DEEPEST_FIELD);
  return [...parts.slice(1).map((_, count) => parts.slice(0, count + 1).join('.')), name];
}

/** The field that a dictionary is, or is a widget of, without its widgets. */
export function fieldOf(document: Document, node: Dict): Field {
  return new Field(
    document,
    node,
    ancestorsOf(node, (kid) => document.dict(kid.get('Parent'))),
  );
}

/** The fields of the form, and those that only a page's widget leads to: viewers show them all the same. */
export function fieldsOf(document: Document): Field[] {
  const { leaves, parents } = walkForm(document);
  for (const page of pagesOf(document)) {
    for (const annotation of document.dicts(page.dict.get('Annots'))) {
      if (document.resolve(annotation.get('Subtype')) === 'Widget') leaves.add(annotation);
    }
  }
  const parentOf = (node: Dict) => parents.get(node) ?? document.dict(node.get('Parent'));
  const fields = new Map<Dict, Field>();
  for (const leaf of leaves) {
    const owner = leaf.has('T') ? leaf : (parentOf(leaf) ?? leaf);
    const field = fields.get(owner) ?? new Field(document, owner, ancestorsOf(owner, parentOf));
    if (leaf.has('Rect')) field.widgets.push(leaf);
    fields.set(owner, field);
  }
  return [...fields.values()];
}

function walkForm(document: Document) {
  const leaves = new Set<Dict>();
  const parents = new Map<Dict, Dict>();
  const nodes = new Set(document.dicts(formOf(document)?.get('Fields')));
  for (const node of nodes) {
    const kids = document.dicts(node.get('Kids'));
    if (kids.length === 0) leaves.add(node);
    for (const kid of kids) {
      if (!nodes.has(kid)) parents.set(kid, node);
      nodes.add(kid);
    }
  }
  return { leaves, parents };
}

function ancestorsOf(field: Dict, parentOf: (node: Dict) => Dict | undefined): Dict[] {
  const ancestors: Dict[] = [];
  for (let node = parentOf(field); node && node !== field && !ancestors.includes(node); node = parentOf(node)) {
    if (ancestors.push(node) > DEEPEST_FIELD) throw malformed(`its form fields nest more than ${DEEPEST_FIELD} deep`);
  }
  return ancestors;
}

/** Runs `work`, and says which field a rejection is about. */
export function namingField<Result>(field: Field, work: () => Result): Result {
  return about(`The form field "${field.name}" cannot be filled.`, work);
}
