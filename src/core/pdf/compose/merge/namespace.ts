import type { PdfValue } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';

/** Names of one kind, of which no two documents may use the same. */
export class Namespace {
  readonly #taken: Set<string>;
  #documents = 0;

  constructor(reserved: Iterable<string> = []) {
    this.#taken = new Set(reserved);
  }

  /** For the next document. Those of its `own` names that are free stay as they are, whatever else is renamed. */
  next(own: Iterable<string> = []): Renamer {
    const ordinal = ++this.#documents;
    const suffixes = new Map<string, string>();
    const suffixFor = (name: string) => {
      let suffix = suffixes.get(name);
      if (suffix === undefined) {
        suffix = '';
        for (let number = ordinal; this.#taken.has(name + suffix); number++) suffix = `_${number}`;
        this.#taken.add(name + suffix);
        suffixes.set(name, suffix);
      }
      return suffix;
    };
    for (const name of own) if (!this.#taken.has(name)) suffixFor(name);
    return new Renamer(suffixFor);
  }
}

/** Gives one document's names as they are in the result. */
export class Renamer {
  readonly suffixFor: (name: string) => string;

  constructor(suffixFor: (name: string) => string) {
    this.suffixFor = suffixFor;
  }

  name(name: string): string {
    return name + this.suffixFor(name);
  }

  /** The suffix is written in the string's own encoding. */
  string(bytes: Buffer): Buffer {
    const suffix = this.suffixFor(textOf(bytes) ?? '');
    if (!suffix) return bytes;
    const mark = bytes.toString('hex', 0, 2);
    const tail = Buffer.from(suffix, mark === 'feff' || mark === 'fffe' ? 'utf16le' : 'latin1');
    return Buffer.concat([bytes, mark === 'feff' ? tail.swap16() : tail]);
  }

  /** What is neither a name nor a string stays as it is. */
  value(value: PdfValue): PdfValue {
    if (typeof value === 'string') return this.name(value);
    return Buffer.isBuffer(value) ? this.string(value) : value;
  }
}
