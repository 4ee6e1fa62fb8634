import { exceeded, LIMITS } from '../limits.ts';
import { Lexer } from '../syntax/lexer.ts';

/** Random access to the bytes of a file, which need not fit in memory. */
export interface Source {
  readonly size: number;
  /** The bytes from `offset` on: at least `length` of them unless the file ends first. Valid until the next read. */
  read(offset: number, length: number): Buffer;
}

export interface Span {
  start: number;
  end: number;
}

/** Large enough to amortise a call, small enough to stay in the processor's cache. A multiple of the AES block. */
export const CHUNK_BYTES = 64 * 1024;

export function bufferSource(bytes: Buffer): Source {
  return { size: bytes.length, read: (offset) => bytes.subarray(offset) };
}

/** Fills `target` with a file's bytes from `offset` on, and gives their number. */
export type ReadInto = (target: Buffer, offset: number) => number;

/** Holds only a window of the file. */
export function windowedSource(size: number, readInto: ReadInto): Source {
  const READ_AHEAD = 16 * 1024;
  let storage = Buffer.allocUnsafeSlow(2 * CHUNK_BYTES);
  const held = { start: 0, end: 0 };
  return {
    size,
    read(offset, length) {
      if (offset >= size) return storage.subarray(0, 0);
      if (offset < held.start || Math.min(offset + length, size) > held.end) {
        const wanted = Math.min(Math.max(length, READ_AHEAD), size - offset);
        if (wanted > storage.length) storage = Buffer.allocUnsafeSlow(wanted);
        held.start = offset;
        held.end = offset + readInto(storage.subarray(0, wanted), offset);
      }
      return storage.subarray(offset - held.start, held.end - held.start);
    },
  };
}

/** A file, and an update after it. */
export function followedBy(body: Source, tail: Buffer): Source {
  return {
    size: body.size + tail.length,
    read(offset, length) {
      if (offset >= body.size) return tail.subarray(offset - body.size);
      if (offset + length <= body.size) return body.read(offset, length);
      return Buffer.concat([slice(body, offset, body.size), tail]);
    },
  };
}

export function slice(source: Source, start: number, end: number): Buffer {
  return source.read(start, end - start).subarray(0, end - start);
}

export function* chunksOf(source: Source, { start, end }: Span): Generator<Buffer> {
  for (let offset = start; offset < end; offset += CHUNK_BYTES) {
    yield slice(source, offset, Math.min(offset + CHUNK_BYTES, end));
  }
}

/** Lexes from `offset`. If `parse` comes near the end of what was read, it runs again on more. */
export function parseAt<T>(source: Source, offset: number, parse: (lexer: Lexer) => T): T {
  const LOOKAHEAD = 64;
  const LARGE = 2 ** 20;
  for (let length = 1024; ; length = Math.min(length * 8, LIMITS.objectBytes)) {
    const lexer = new Lexer(source.read(offset, length));
    lexer.mayBeCutShort = length > LARGE && offset + lexer.bytes.length < source.size;
    const sawEnough = () =>
      lexer.position + LOOKAHEAD < lexer.bytes.length || offset + lexer.bytes.length >= source.size;
    try {
      const result = parse(lexer);
      if (sawEnough()) return result;
    } catch (error) {
      if (sawEnough()) throw error;
    }
    if (length === LIMITS.objectBytes) throw exceeded('objectBytes');
  }
}

/** The first match at or after `from`. A match must be shorter than 128 bytes. */
export function search(source: Source, pattern: RegExp, from: number): (Span & { text: string }) | undefined {
  const OVERLAP = 128;
  for (let offset = from, step = 256; offset < source.size; offset += step, step = Math.min(step * 4, CHUNK_BYTES)) {
    const match = pattern.exec(slice(source, offset, offset + step + OVERLAP).toString('latin1'));
    if (match && match.index < step) {
      return { start: offset + match.index, end: offset + match.index + match[0].length, text: match[0] };
    }
  }
  return undefined;
}
