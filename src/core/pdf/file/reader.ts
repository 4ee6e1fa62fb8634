import { JobError } from '../../errors.ts';
import { malformed, type Repair, unlessDamaged } from '../damage.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { decode, type Filter, filtersOf, inflatesWhole } from '../syntax/filters.ts';
import { asList, asNumber, type Dict, type PdfValue, Ref, type Resolve } from '../syntax/objects.ts';
import { refuseArchive } from './containers.ts';
import { readRawObject, streamSpan } from './indirect.ts';
import { ObjectStream } from './object-stream.ts';
import { scanObjects } from './scan.ts';
import { chunksOf, type Source, type Span, slice } from './source.ts';
import { type Locations, locate, XrefReader } from './xref.ts';

export interface PdfObject {
  ref: Ref;
  value: PdfValue;
  /** Where a stream's data is in the file. */
  span?: Span;
}

export type PdfStream = PdfObject & { value: Dict; span: Span };

/** A stream's data, decrypted but not decoded. It can be read once, and a chunk is valid until the next one is taken. */
export interface StreamData {
  length: number;
  chunks: Iterable<Buffer>;
}

export interface Decryption {
  strings(value: PdfValue, owner: Ref): PdfValue;
  stream(stream: PdfStream): StreamData;
}

export const isStream = (object: PdfObject): object is PdfStream => object.span !== undefined;

export function collect({ length, chunks }: StreamData): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let written = 0;
  for (const chunk of chunks) written += chunk.copy(bytes, written);
  return bytes.subarray(0, written);
}

/** A stream's dictionary as it describes the decrypted data. */
export function withoutCryptFilter({ resolve }: PdfReader, stream: PdfStream): Dict {
  const names = asList(resolve(stream.value.get('Filter')));
  const index = names.findIndex((name) => resolve(name) === 'Crypt');
  if (index === -1) return stream.value;
  const entries = new Map(stream.value);
  for (const key of ['Filter', 'DecodeParms']) {
    const rest = asList(resolve(entries.get(key))).toSpliced(index, 1);
    if (rest.length > 0) entries.set(key, rest);
    else entries.delete(key);
  }
  return entries;
}

const CACHED_OBJECTS = 20_000;

/** Reads objects on demand. Call `unlock` before reading any but the encryption dictionary. */
export class PdfReader {
  readonly source: Source;
  /** Where the header is. The file's offsets count from there. */
  readonly origin: number;
  readonly version: string;
  readonly trailer: Dict;
  readonly locations: Locations;
  /** What the file's own cross-reference lists, even if it had to be rebuilt. */
  readonly listed: Locations;
  readonly repairs = new Set<Repair>();
  readonly #scannedContainers: number[] = [];
  readonly #objects = new Map<number, PdfObject>();
  readonly #containers = new Map<number, ObjectStream>();
  readonly #reading = new Set<number>();
  readonly #counted = new Set<number>();
  #inflatedBytes = 0;
  #heldBytes = 0;
  #decryption: Decryption | undefined;

  constructor(source: Source) {
    const { origin, version } = readHeader(source);
    this.source = source;
    this.origin = origin;
    this.version = version;
    if (origin > 0) this.repairs.add('junk_before_header');
    const xref = new XrefReader(source, origin, (data, filters) => this.#count(decode(data, filters)));
    const trailer = unlessDamaged(() => xref.read());
    this.listed = xref.locations;
    if (trailer) {
      this.trailer = trailer;
      this.locations = xref.locations;
      if (xref.unplaced.length > 0) this.#place(xref.unplaced, origin);
    } else {
      const scan = scanObjects(source, origin);
      this.trailer = scan.trailer;
      this.locations = scan.locations;
      this.#scannedContainers = scan.containers;
      this.repairs.add('cross_reference_rebuilt');
    }
  }

  /** Of the object and cross-reference streams that have been read. */
  get inflatedBytes(): number {
    return this.#inflatedBytes;
  }

  unlock(decryption: Decryption | undefined): void {
    this.#decryption = decryption;
    this.#objects.clear();
    for (const container of this.#scannedContainers) unlessDamaged(() => this.#locateMembers(container));
    this.#objects.clear();
  }

  readonly resolve: Resolve = (value) => {
    let resolved = value ?? null;
    for (let hops = 0; resolved instanceof Ref; hops++) {
      if (hops > LIMITS.nesting) throw malformed('references form a loop');
      resolved = this.object(resolved.number)?.value ?? null;
    }
    return resolved;
  };

  object(number: number): PdfObject | undefined {
    const object = this.#objects.get(number) ?? this.#read(number);
    if (this.#objects.size >= CACHED_OBJECTS) this.#objects.clear();
    if (object) this.#objects.set(number, object);
    return object;
  }

  data(stream: PdfStream): StreamData {
    const { span } = stream;
    return this.#decryption?.stream(stream) ?? { length: span.end - span.start, chunks: chunksOf(this.source, span) };
  }

  /** The filters that still apply to `data(stream)`. */
  filters(stream: PdfStream): Filter[] {
    return filtersOf(stream.value, this.resolve).filter(({ name }) => name !== 'Crypt');
  }

  decoded(stream: PdfStream): Buffer {
    if (stream.span.end - stream.span.start > LIMITS.inflatedBytes) throw exceeded('inflatedBytes');
    const filters = this.filters(stream);
    return decode(collect(this.data(stream)), filters);
  }

  container(number: number): ObjectStream {
    const held = this.#containers.get(number);
    if (held) return held;
    const stream = this.object(number);
    if (!stream || !isStream(stream)) throw malformed('an object stream is missing');
    const container = this.#guardingLoops(number, () => {
      const entry = (key: string) => asNumber(this.resolve(stream.value.get(key)));
      const data = this.decoded(stream);
      if (!this.#counted.has(number)) this.#count(data);
      this.#counted.add(number);
      return new ObjectStream(data, entry('N'), entry('First'));
    });
    this.#heldBytes += container.data.length;
    if (this.#heldBytes > LIMITS.inflatedBytes) {
      this.#containers.clear();
      this.#heldBytes = container.data.length;
    }
    this.#containers.set(number, container);
    return container;
  }

  #place(numbers: number[], origin: number): void {
    const found = unlessDamaged(() => scanObjects(this.source, origin))?.locations;
    for (const number of numbers.filter((number) => found?.has(number))) {
      this.locations.set(number, found?.get(number) ?? null);
      this.repairs.add('cross_reference_rebuilt');
    }
  }

  #read(number: number): PdfObject | undefined {
    const location = this.locations.get(number);
    if (!location) return undefined;
    if ('container' in location) {
      return { ref: new Ref(number), value: this.container(location.container).value(number) };
    }
    const raw = readRawObject(this.source, location.offset);
    const value = this.#decryption?.strings(raw.value, raw.ref) ?? raw.value;
    if (!raw.isStream || !(value instanceof Map)) return { ref: raw.ref, value };

    const readLength = () => this.#guardingLoops(number, () => asNumber(this.resolve(value.get('Length'))));
    const declared = unlessDamaged(readLength);
    const stream = { ref: raw.ref, value, span: streamSpan(this.source, raw.end, declared) };
    if (declared !== stream.span.end - stream.span.start) this.#acceptCorrectedLength(stream);
    return stream;
  }

  /** Either /Length is wrong, or the data has lost or gained bytes. Its compression tells which. */
  #acceptCorrectedLength(stream: PdfStream): void {
    const found = stream.span.end - stream.span.start;
    const testable = found > 0 && found <= LIMITS.inflatedBytes && this.filters(stream)[0]?.name === 'FlateDecode';
    if (testable && !inflatesWhole(collect(this.data(stream)))) {
      throw malformed(`the data of object ${stream.ref.number} has lost or gained bytes`);
    }
    this.repairs.add('stream_length_corrected');
  }

  #guardingLoops<T>(number: number, read: () => T): T {
    if (this.#reading.has(number)) throw malformed(`object ${number} depends on itself`);
    if (this.#reading.size > LIMITS.nesting) throw exceeded('nesting');
    this.#reading.add(number);
    try {
      return read();
    } finally {
      this.#reading.delete(number);
    }
  }

  #count(inflated: Buffer): Buffer {
    this.#inflatedBytes += inflated.length;
    if (this.#inflatedBytes > LIMITS.totalInflatedBytes) throw exceeded('totalInflatedBytes');
    return inflated;
  }

  /** After a scan: a packed object replaces any definition that stands before its container. */
  #locateMembers(container: number): void {
    const offsetOf = (number: number) => {
      const location = this.locations.get(number);
      return location && 'offset' in location ? location.offset : -1;
    };
    for (const [number, { index }] of this.container(container).members) {
      if (number > 0 && offsetOf(number) < offsetOf(container)) locate(this.locations, number, { container, index });
    }
  }
}

/** Viewers accept a header anywhere in the first 1,024 bytes. */
function readHeader(source: Source): { origin: number; version: string } {
  if (source.size === 0) throw new JobError('not_pdf', 'The file is empty. Copy or download it again.');
  const head = slice(source, 0, 1024 + 8).toString('latin1');
  const header = /%PDF-(\d\.\d)?/.exec(head);
  refuseArchive(head.slice(0, header?.index));
  if (!header) {
    throw new JobError('not_pdf', 'The file is not a PDF: it has no PDF header. Check that it is the right file.');
  }
  return { origin: header.index, version: header[1] ?? '1.7' };
}
