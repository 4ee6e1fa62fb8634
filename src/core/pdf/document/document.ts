import { deflateSync } from 'node:zlib';
import { malformed, unlessDamaged } from '../damage.ts';
import { collect, isStream, type PdfReader, type StreamData, withoutCryptFilter } from '../file/reader.ts';
import { LIMITS } from '../limits.ts';
import { decode, filtersOf } from '../syntax/filters.ts';
import { asDict, asList, asNumber, type Dict, dict, type PdfValue, Ref, type Resolve } from '../syntax/objects.ts';

/** A stream's dictionary, and its data: decrypted, but still under the dictionary's filters. */
export class Stream {
  readonly dict: Dict;
  /** Reads the data anew on each call, so that a document holds none that it only passes on. */
  readonly data: () => Buffer;
  /** The same in chunks, so that a large stream is never held whole. */
  readonly chunks: () => StreamData;

  constructor(entries: Dict, data: Buffer | (() => Buffer), chunks?: () => StreamData) {
    this.dict = entries;
    this.data = typeof data === 'function' ? data : () => data;
    this.chunks =
      chunks ??
      (() => {
        const whole = this.data();
        return { length: whole.length, chunks: [whole] };
      });
  }

  /** A new stream, compressed if that is worth the time. */
  static of(content: Buffer | string, entries: Dict = new Map()): Stream {
    const bytes = typeof content === 'string' ? Buffer.from(content, 'latin1') : content;
    if (bytes.length < 4096) return new Stream(entries, bytes);
    return new Stream(entries.set('Filter', 'FlateDecode'), deflateSync(bytes));
  }
}

const LARGEST_NUMBER = 2 ** 32;

export type Indirect = PdfValue | Stream;

/** A PDF that can be changed. Objects are read when first asked for, keep their numbers, and are changed in place. */
export class Document {
  version: string;
  readonly trailer: Dict;
  /** The objects that an incremental update has to write, by number. */
  readonly changed = new Map<number, Ref>();
  readonly #reader: PdfReader | undefined;
  readonly #objects = new Map<number, Indirect>();
  #size = 1;

  /** Without a reader, the document has a catalog and an empty page tree. */
  constructor(reader?: PdfReader) {
    this.#reader = reader;
    this.version = reader?.version ?? '1.7';
    this.trailer = new Map(reader?.trailer);
    if (reader) {
      const stated = reader.trailer.get('Size');
      // It is believed only if it leaves room for new objects.
      if (typeof stated === 'number' && stated > 0 && stated < LIMITS.objectNumber / 2) this.#size = stated;
      for (const number of reader.locations.keys()) this.#size = Math.max(this.#size, number + 1);
    } else {
      const pages = this.add(dict({ Type: 'Pages', Kids: [], Count: 0 }));
      this.trailer.set('Root', this.add(dict({ Type: 'Catalog', Pages: pages })));
    }
  }

  /** Above every object number in use. */
  get size(): number {
    return this.#size;
  }

  get catalog(): Dict {
    const catalog = this.dict(this.trailer.get('Root'));
    if (!catalog) throw malformed('its catalog is missing');
    return catalog;
  }

  get({ number }: Ref): Indirect {
    let object = this.#objects.get(number);
    if (object === undefined) {
      object = this.#read(number);
      this.#objects.set(number, object);
    }
    return object;
  }

  add(object: Indirect): Ref {
    const ref = new Ref(this.#size++);
    this.set(ref, object);
    return ref;
  }

  set(ref: Ref, object: Indirect): void {
    this.#objects.set(ref.number, object);
    this.changed.set(ref.number, ref);
  }

  /** A stream resolves to its dictionary. */
  readonly resolve: Resolve = (value) => {
    const object = this.#follow(value);
    return object instanceof Stream ? object.dict : object;
  };

  dict(value: PdfValue | undefined): Dict | undefined {
    return asDict(this.resolve(value));
  }

  /** An entry that may be absent, a single value or an array. Its elements are not resolved. */
  list(value: PdfValue | undefined): PdfValue[] {
    const resolved = this.resolve(value);
    return Array.isArray(resolved) || resolved === null ? asList(resolved) : asList(value);
  }

  /** The dictionaries that an entry lists, or the one that it is. */
  dicts(value: PdfValue | undefined): Dict[] {
    return this.list(value).flatMap((entry) => this.dict(entry) ?? []);
  }

  /** One that no reader could hold counts as absent, so arithmetic on the others stays finite and exact. */
  number(value: PdfValue | undefined): number | undefined {
    const number = asNumber(this.resolve(value));
    return number !== undefined && Math.abs(number) < LARGEST_NUMBER ? number : undefined;
  }

  stream(value: PdfValue | undefined): Stream | undefined {
    const object = this.#follow(value);
    return object instanceof Stream ? object : undefined;
  }

  /** Undoes a stream's filters, within the inflation limit. */
  decoded(stream: Stream): Buffer {
    return decode(stream.data(), filtersOf(stream.dict, this.resolve));
  }

  /** The decoded data of the stream that `value` names. Nothing if it names none, or a damaged one. */
  content(value: PdfValue | undefined): Buffer | undefined {
    const stream = this.stream(value);
    return stream && unlessDamaged(() => this.decoded(stream));
  }

  #follow(value: PdfValue | undefined): Indirect {
    let object: Indirect = value ?? null;
    for (let hops = 0; object instanceof Ref; hops++) {
      if (hops > LIMITS.nesting) throw malformed('references form a loop');
      object = this.get(object);
    }
    return object;
  }

  #read(number: number): Indirect {
    const reader = this.#reader;
    const object = reader?.object(number);
    if (!reader || !object || !isStream(object)) return object?.value ?? null;
    const entries = new Map(withoutCryptFilter(reader, object));
    entries.delete('Length');
    const chunks = () => reader.data(object);
    return new Stream(entries, () => collect(chunks()), chunks);
  }
}
