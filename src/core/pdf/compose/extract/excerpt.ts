import { Document, type Indirect, Stream } from '../../document/document.ts';
import type { Page } from '../../document/pages.ts';
import type { Lose } from '../../loss.ts';
import { type Dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { picked } from '../graph.ts';
import { Usage } from './usage.ts';

/** Editors' private data, histories, previews and originals can tell of anything in the document. */
const NEVER = new Set(['PieceInfo', 'Metadata', 'Thumb', 'OPI', 'Alternates', 'PTEX.InfoDict', 'PTEX.FileName']);
const NEVER_ON_STREAMS = new Set(['AF', 'Ref']);
const STRUCTURE = new Set<PdfValue>([
  'Catalog',
  'Pages',
  'Page',
  'Template',
  'StructTreeRoot',
  'Outlines',
  'Thread',
  'Bead',
]);

/** A dictionary of the source that the part has its own version of. */
interface Kept {
  ref: Ref;
  entries: Dict;
}

/**
 * A part in the making. Pages, annotations, fields and tags get into it only through `keep`. `copy` takes plain data,
 * and cuts every reference to any of those that was not kept.
 */
export class Excerpt {
  readonly from: Document;
  readonly to = new Document();
  readonly pages: Page[];
  readonly usage: Usage;
  /** Notes what no part of the document can have. */
  readonly lose: Lose;
  readonly kept = new Map<Dict, Kept>();
  readonly #copies = new Map<Indirect, Ref>();
  readonly #pending: [Indirect, Ref][] = [];

  constructor(from: Document, pages: Page[], lose: Lose) {
    this.from = from;
    this.lose = lose;
    this.pages = pages;
    this.usage = new Usage(from);
  }

  /** Its entries start empty. */
  keep(source: Dict): Kept {
    let kept = this.kept.get(source);
    if (!kept) {
      const entries: Dict = new Map();
      kept = { ref: this.to.add(entries), entries };
      this.kept.set(source, kept);
    }
    return kept;
  }

  /** Where an object already is in the part, if it is. */
  find(value: PdfValue | undefined): Ref | undefined {
    const object = this.#objectOf(value ?? null);
    return (object instanceof Map ? this.kept.get(object)?.ref : undefined) ?? this.#copies.get(object);
  }

  /** The source's objects that the part has so far. */
  sources(): Indirect[] {
    return [...this.kept.keys(), ...this.#copies.keys()];
  }

  copy(value: PdfValue | undefined): PdfValue {
    const copy = this.#translate(value ?? null);
    for (let next = this.#pending.pop(); next; next = this.#pending.pop()) {
      const [object, ref] = next;
      if (object instanceof Stream) this.to.set(ref, new Stream(this.#translateDict(object.dict, true), object.data));
      else this.to.set(ref, this.#translate(object));
    }
    return copy;
  }

  /** Copies the listed entries of `source` to `target`. */
  copyEntries(source: Dict | undefined, keys: readonly string[], target: Dict = new Map()): Dict {
    for (const [key, value] of picked(source, keys)) target.set(key, this.copy(value));
    return target;
  }

  #objectOf(value: PdfValue): Indirect {
    return this.from.stream(value) ?? this.from.resolve(value);
  }

  #translate(value: PdfValue): PdfValue {
    if (Array.isArray(value)) return value.map((entry) => this.#translate(entry));
    if (!(value instanceof Ref || value instanceof Map)) return value;
    const object = this.#objectOf(value);
    if (object instanceof Map && (this.kept.has(object) || this.#isStructure(object))) return this.find(object) ?? null;
    if (value instanceof Map) return this.#translateDict(value, false);
    if (object === null || typeof object !== 'object') return object;
    let ref = this.#copies.get(object);
    if (!ref) {
      ref = this.to.add(null);
      this.#copies.set(object, ref);
      this.#pending.push([object, ref]);
    }
    return ref;
  }

  #translateDict(entries: Dict, isStream: boolean): Dict {
    const copy: Dict = new Map();
    for (const [key, entry] of entries) {
      if (NEVER.has(key) || (isStream && NEVER_ON_STREAMS.has(key))) continue;
      copy.set(key, this.#translate(key === 'Resources' ? this.usage.resourcesOf(entries) : entry));
    }
    return copy;
  }

  /** Type is optional in most of these, so they are also known by their shape. */
  #isStructure(entries: Dict): boolean {
    const entry = (key: string) => this.from.resolve(entries.get(key));
    return (
      STRUCTURE.has(entry('Type')) ||
      entry('Parent') instanceof Map ||
      typeof entry('FT') === 'string' ||
      (typeof entry('S') === 'string' && entry('P') instanceof Map) ||
      ['Rect', 'Kids', 'Fields', 'ByteRange'].some((key) => Array.isArray(entry(key)))
    );
  }
}
