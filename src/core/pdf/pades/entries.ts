import { malformed } from '../damage.ts';
import type { Document } from '../document/document.ts';
import { type Dict, type PdfValue, Ref } from '../syntax/objects.ts';

/** A dictionary that is changed by an update. It knows which indirect object has to be written again for that. */
export class Entries {
  readonly document: Document;
  /** The dictionary's own object, or the one that it is written into. */
  readonly holder: Ref;
  readonly #dict: Dict;

  constructor(document: Document, holder: Ref, entries: Dict) {
    this.document = document;
    this.holder = holder;
    this.#dict = entries;
  }

  static at(document: Document, ref: PdfValue | undefined): Entries | undefined {
    if (!(ref instanceof Ref)) return undefined;
    const object = document.get(ref);
    return object instanceof Map ? new Entries(document, ref, object) : undefined;
  }

  static catalogOf(document: Document): Entries {
    const catalog = Entries.at(document, document.trailer.get('Root'));
    if (!catalog) throw malformed('its catalog is missing');
    return catalog;
  }

  get(key: string): PdfValue | undefined {
    return this.#dict.get(key);
  }

  list(key: string): PdfValue[] {
    return this.document.list(this.get(key));
  }

  set(key: string, value: PdfValue): void {
    this.#dict.set(key, value);
    this.touch();
  }

  delete(key: string): void {
    this.#dict.delete(key);
    this.touch();
  }

  touch(): void {
    this.document.changed.set(this.holder.number, this.holder);
  }

  /** The dictionary under `key`, which is made if there is none. */
  enter(key: string): Entries {
    const value = this.get(key);
    if (value instanceof Map) return new Entries(this.document, this.holder, value);
    const existing = Entries.at(this.document, value);
    if (existing) return existing;
    const entries = new Map(this.document.dict(value));
    const ref = this.document.add(entries);
    this.set(key, ref);
    return new Entries(this.document, ref, entries);
  }

  /** Lengthens the array under `key` where it stands. */
  append(key: string, ...values: PdfValue[]): void {
    const current = this.get(key);
    const longer = [...this.list(key), ...values];
    if (current instanceof Ref && Array.isArray(this.document.get(current))) this.document.set(current, longer);
    else this.set(key, longer);
  }
}
