import { JobError } from '../../errors.ts';
import { numbersIn, numberTree } from '../compose/trees.ts';
import type { Document } from '../document/document.ts';
import type { Page } from '../document/pages.ts';
import { type Dict, dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import type { Field, FieldKind } from './fields.ts';
import { OFF } from './widget.ts';

const ROLES: Partial<Record<FieldKind, string>> = { checkBox: 'cb', radio: 'rb', pushButton: 'pb' };
/** A page's entry in the parent tree is an array that long. */
const HIGHEST_MARK = 1_000_000;

/** Where the structure tree refers to a widget. */
interface Mention {
  element: Dict;
  ref: PdfValue;
  reference: Dict;
}

/** Changes a structure tree so that it leads to flattened content where it led to widgets. */
export class FormTags {
  readonly #document: Document;
  readonly #root: Dict;
  readonly #mentions = new Map<Dict, Mention[]>();
  readonly #parents: Map<number, PdfValue>;
  readonly #obsolete = new Set<Dict | undefined>();
  #nextKey: number;

  constructor(document: Document, root: Dict) {
    this.#document = document;
    this.#root = root;
    this.#findMentions();
    const parents = numbersIn(document, root.get('ParentTree'));
    this.#parents = new Map(parents);
    this.#nextKey = Math.max((parents.at(-1)?.[0] ?? -1) + 1, 0);
  }

  /** Gives the identifier, `least` or above, under which the page is to mark the widget's drawing. */
  mark(page: Page, field: Field, widget: Dict, least: number): number {
    const owners = this.#ownersOn(page);
    const MCID = Math.max(least, owners.length);
    if (MCID > HIGHEST_MARK) {
      throw new JobError('limit_exceeded', 'A page has too many tags for its form to be flattened. Leave it a form.');
    }
    const { element, ref, reference } = this.#mentions.get(widget)?.shift() ?? this.#newMention();
    reference.clear();
    reference.set('Type', 'MCR').set('Pg', page.ref).set('MCID', MCID);
    while (owners.length < MCID) owners.push(null);
    owners.push(ref);
    if (this.#document.list(element.get('K')).length === 1) this.#describe(element, field, widget);
    return MCID;
  }

  /** Removes what still refers to the widgets, and writes the parent tree. */
  finish(widgets: Iterable<Dict>): void {
    const document = this.#document;
    const mentions = [...widgets].flatMap((widget) => {
      this.#parents.delete(document.number(widget.get('StructParent')) ?? -1);
      return this.#mentions.get(widget) ?? [];
    });
    for (const { reference } of mentions) this.#obsolete.add(reference);
    const elements = new Set(mentions.map(({ element }) => element));
    for (const element of elements) {
      // An element with an ID is listed in the ID tree, and stays.
      if (this.#prune(element) === 0 && !element.has('ID')) this.#obsolete.add(element);
    }
    for (const parent of new Set([...elements].map((element) => document.dict(element.get('P'))))) {
      if (parent) this.#prune(parent);
    }
    this.#root.set('ParentTree', document.add(numberTree([...this.#parents]))).set('ParentTreeNextKey', this.#nextKey);
  }

  #prune(element: Dict): number {
    const kids = this.#document.list(element.get('K')).filter((kid) => !this.#obsolete.has(this.#document.dict(kid)));
    element.set('K', kids);
    return kids.length;
  }

  /** A form element without a widget says what it was (ISO 32000-2 §14.8.5.6). Alt text would hide the value. */
  #describe(element: Dict, field: Field, widget: Dict): void {
    const Desc = field.entry('TU') ?? element.get('Alt') ?? textString(field.name);
    const attributes = dict({ O: 'PrintField', Role: ROLES[field.kind] ?? 'tv', Desc });
    if (field.kind === 'checkBox' || field.kind === 'radio') {
      attributes.set('checked', this.#document.resolve(widget.get('AS')) === OFF ? 'off' : 'on');
    } else if (field.texts.some(Boolean)) element.delete('Alt');
    element.set('A', [...this.#document.list(element.get('A')), attributes]);
  }

  /** The elements that own the page's marked content, by identifier. */
  #ownersOn(page: Page): PdfValue[] {
    const key = this.#document.number(page.dict.get('StructParents')) ?? this.#nextKey;
    const known = this.#document.resolve(this.#parents.get(key));
    if (Array.isArray(known)) return known;
    const owners: PdfValue[] = [];
    page.dict.set('StructParents', this.#nextKey);
    this.#parents.set(this.#nextKey++, owners);
    return owners;
  }

  /** A widget that had no tag comes last in the reading order. */
  #newMention(): Mention {
    const document = this.#document;
    const [top, ...others] = document.list(this.#root.get('K'));
    const whole = top instanceof Ref && others.length === 0 ? document.dict(top) : undefined;
    const [parent, P] =
      whole?.get('S') === 'Document' ? [whole, top] : [this.#root, document.catalog.get('StructTreeRoot')];
    const reference: Dict = new Map();
    const element = dict({ Type: 'StructElem', S: 'Form', P: P instanceof Ref ? P : null, K: reference });
    const ref = document.add(element);
    parent.set('K', [...document.list(parent.get('K')), ref]);
    return { element, ref, reference };
  }

  #findMentions(): void {
    const document = this.#document;
    const elements = new Map<Dict, PdfValue>([[this.#root, null]]);
    for (const [element, ref] of elements) {
      for (const kid of document.list(element.get('K'))) {
        const entries = document.dict(kid);
        const target = document.dict(entries?.get('Obj'));
        if (entries && target) {
          const mentions = this.#mentions.get(target) ?? [];
          mentions.push({ element, ref, reference: entries });
          this.#mentions.set(target, mentions);
        } else if (entries) elements.set(entries, kid instanceof Ref ? kid : null);
      }
    }
  }
}
