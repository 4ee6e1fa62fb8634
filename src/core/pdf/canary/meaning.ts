import { createHash } from 'node:crypto';
import { invalid, JobError } from '../../errors.ts';
import { isStream, PdfReader, type PdfStream } from '../file/reader.ts';
import type { Source } from '../file/source.ts';
import { checkPages } from '../file/structure.ts';
import { asNumber, type Dict, type PdfValue, Ref, Verbatim } from '../syntax/objects.ts';

/** A page count and three digests. Two files that a reader cannot tell apart have the same. */
export interface Meaning {
  pages: number;
  structure: string;
  strings: string;
  streams: string;
}

/** How a stream is stored. Where its filters cannot be undone, they count after all. */
const STORAGE = ['Length', 'DL'];
const FILTERS = ['Filter', 'DecodeParms'];
/** A writer may restate or drop the catalog's claims about the file's version, along with the encryption. */
const OF_THE_VERSION = ['Version', 'Extensions'];

/**
 * Digests all that the catalog and the Info dictionary lead to. Object numbers, the order of keys, compression, unused
 * objects, and whether a value is direct make no difference.
 */
export function meaningOf(source: Source): Meaning {
  const reader = new PdfReader(source);
  if (reader.trailer.has('Encrypt')) throw invalid('The result is still encrypted.');
  reader.unlock(undefined);
  const [structure, strings, streams] = [createHash('sha256'), createHash('sha256'), createHash('sha256')];
  const places = new Map<number, number>();
  const pending: PdfValue[] = [];

  /** A container is named by its turn in the walk. */
  function token(given: PdfValue): string {
    const value = reader.resolve(given);
    if (value instanceof Map || Array.isArray(value)) {
      if (!(given instanceof Ref)) return `@${pending.push(value)}`;
      if (!places.has(given.number)) places.set(given.number, pending.push(given));
      return `@${places.get(given.number)}`;
    }
    if (!Buffer.isBuffer(value))
      return JSON.stringify(asNumber(value) ?? (value instanceof Verbatim ? [value.text] : value));
    strings.update(`${value.length}:`).update(value);
    return '()';
  }
  function entries(dict: Dict, ignored: string[]): string[] {
    const keys = [...dict.keys()].filter((key) => !ignored.includes(key) && reader.resolve(dict.get(key)) !== null);
    return keys.sort().flatMap((key) => [key, token(dict.get(key) ?? null)]);
  }
  function parts(given: PdfValue): string[] {
    const object = given instanceof Ref ? reader.object(given.number) : undefined;
    if (object && isStream(object)) {
      const { digest, isDecoded } = contentOf(reader, object);
      streams.update(digest);
      return ['stream', ...entries(object.value, isDecoded ? [...STORAGE, ...FILTERS] : STORAGE)];
    }
    const value = reader.resolve(given);
    if (value instanceof Map) return ['dict', ...entries(value, given === pending[0] ? OF_THE_VERSION : [])];
    return Array.isArray(value) ? value.map(token) : [];
  }

  structure.update(['Root', 'Info'].map((key) => token(reader.trailer.get(key) ?? null)).join());
  for (const next of pending) structure.update(JSON.stringify(parts(next)));
  const pages = checkPages(reader);
  return { pages, structure: structure.digest('hex'), strings: strings.digest('hex'), streams: streams.digest('hex') };
}

function contentOf(reader: PdfReader, stream: PdfStream): { digest: Buffer; isDecoded: boolean } {
  const hash = createHash('sha256');
  try {
    const decoded = reader.decoded(stream);
    hash.update(decoded);
    decoded.fill(0);
    return { digest: hash.digest(), isDecoded: true };
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
  }
  for (const chunk of reader.data(stream).chunks) hash.update(chunk);
  return { digest: hash.digest(), isDecoded: false };
}
