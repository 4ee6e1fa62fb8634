import { createHash } from 'node:crypto';
import type { StreamData } from '../file/reader.ts';
import { PdfWriter, type Sink } from '../file/writer.ts';
import { type Dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { type Document, Stream } from './document.ts';

/** How to encrypt a file whose objects all share one key. */
export interface Encryptor {
  dictionary: Dict;
  strings<Value extends PdfValue>(value: Value): Value;
  data(plain: StreamData): StreamData;
}

/** Gives the file as one buffer, and zeroes the pieces. */
export function save(document: Document, encryptor?: Encryptor): Buffer {
  const chunks: Buffer[] = [];
  writeDocument(document, (chunk) => chunks.push(Buffer.from(chunk)), encryptor);
  const bytes = Buffer.allocUnsafeSlow(chunks.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    offset += chunk.copy(bytes, offset);
    chunk.fill(0);
  }
  return bytes;
}

/** The file's identifier is a digest of this much of each chunk, which spares hashing large streams. */
const SAMPLED_BYTES = 4 * 1024;

/** Writes what the catalog and the Info dictionary lead to, and nothing else, numbered afresh. */
export function writeDocument(document: Document, sink: Sink, encryptor?: Encryptor): void {
  const numbers = new Map<number, Ref>();
  const pending: [Ref, Ref][] = [];

  function renumberDict(entries: Dict): Dict {
    const result: Dict = new Map();
    for (const [key, entry] of entries) {
      const value = renumber(entry);
      if (value !== null) result.set(key, value);
    }
    return result;
  }
  function renumber(value: PdfValue): PdfValue {
    if (value instanceof Map) return renumberDict(value);
    if (Array.isArray(value)) return value.map(renumber);
    if (!(value instanceof Ref)) return value;
    if (document.get(value) === null) return null;
    let ref = numbers.get(value.number);
    if (!ref) {
      ref = new Ref(numbers.size + 1);
      numbers.set(value.number, ref);
      pending.push([value, ref]);
    }
    return ref;
  }
  const sealed = <Value extends PdfValue>(value: Value) => (encryptor ? encryptor.strings(value) : value);
  const indirect = (value: PdfValue = null) => (value instanceof Map ? document.add(value) : value);

  const digest = createHash('sha256');
  const writer = new PdfWriter((chunk) => {
    digest.update(chunk.subarray(0, SAMPLED_BYTES));
    sink(chunk);
  }, document.version);
  const trailer = renumberDict(new Map(['Root', 'Info'].map((key) => [key, indirect(document.trailer.get(key))])));
  for (const [old, ref] of pending) {
    const object = document.get(old);
    if (object instanceof Stream) {
      const data = encryptor ? encryptor.data(object.chunks()) : object.chunks();
      writer.stream(ref, sealed(renumberDict(object.dict)), data);
    } else writer.object(ref, sealed(renumber(object)));
  }
  if (encryptor) {
    const ref = new Ref(numbers.size + 1);
    writer.object(ref, encryptor.dictionary);
    trailer.set('Encrypt', ref);
  }
  writer.flush();
  const id = digest.copy().digest().subarray(0, 16);
  writer.finish(trailer.set('ID', [id, id]), numbers.size + 2);
}
