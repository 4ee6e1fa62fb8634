import { type Dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { type Document, type Indirect, Stream } from './document.ts';

/** Copies values, and all that they lead to, from one document into another. Each object is copied once. */
export class Copier {
  readonly from: Document;
  readonly to: Document;
  readonly #copies = new Map<number, Ref | null>();
  readonly #pending: [Ref, Ref][] = [];

  constructor(from: Document, to: Document) {
    this.from = from;
    this.to = to;
  }

  /** Makes references to `source` lead to `target` instead of to a copy. With null, they are cut. */
  redirect(source: Ref, target: Ref | null): void {
    this.#copies.set(source.number, target);
  }

  copy<Value extends PdfValue>(value: Value): Value extends Dict ? Dict : PdfValue {
    const copy = this.#translate(value);
    for (let next = this.#pending.pop(); next; next = this.#pending.pop()) {
      this.to.set(next[1], this.#translateObject(this.from.get(next[0])));
    }
    return copy as Dict;
  }

  #translateObject(object: Indirect): Indirect {
    return object instanceof Stream
      ? new Stream(this.#translateDict(object.dict), object.data, object.chunks)
      : this.#translate(object);
  }

  #translateDict(entries: Dict): Dict {
    const copy: Dict = new Map();
    for (const [key, entry] of entries) copy.set(key, this.#translate(entry));
    return copy;
  }

  #translate(value: PdfValue): PdfValue {
    if (value instanceof Map) return this.#translateDict(value);
    if (Array.isArray(value)) return value.map((entry) => this.#translate(entry));
    if (!(value instanceof Ref)) return value;
    let copy = this.#copies.get(value.number);
    if (copy === undefined) {
      copy = this.to.add(null);
      this.#copies.set(value.number, copy);
      this.#pending.push([value, copy]);
    }
    return copy;
  }
}
