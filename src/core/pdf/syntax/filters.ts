import { brotliDecompressSync, constants, inflateRawSync } from 'node:zlib';
import { codeOf } from '../../errors.ts';
import { malformed } from '../damage.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { fromHex } from './lexer.ts';
import { asDict, asList, asNumber, type Dict, type Resolve } from './objects.ts';
import { undoPredictor } from './predictor.ts';

export interface Filter {
  name: string;
  parameters: Dict | undefined;
}

export function filtersOf(stream: Dict, resolve: Resolve): Filter[] {
  const parameters = asList(resolve(stream.get('DecodeParms')));
  return asList(resolve(stream.get('Filter'))).map((name, index) => ({
    name: String(resolve(name)),
    parameters: asDict(resolve(parameters[index])),
  }));
}

/** Undoes the general-purpose filters of ISO 32000-2 §7.4, never past the inflation limit. */
export function decode(data: Buffer, filters: Filter[]): Buffer {
  return filters.reduce((bytes, { name, parameters }) => {
    switch (name) {
      case 'FlateDecode':
      case 'Fl':
        return undoPredictor(inflate(bytes), parameters);
      case 'LZWDecode':
      case 'LZW':
        return undoPredictor(decodeLzw(bytes, asNumber(parameters?.get('EarlyChange')) ?? 1), parameters);
      case 'BrotliDecode':
        return undoPredictor(decompress(brotliDecompressSync, bytes), parameters);
      case 'ASCIIHexDecode':
      case 'AHx':
        return fromHex(bytes.toString('latin1').split('>', 1).join(''));
      case 'ASCII85Decode':
      case 'A85':
        return decodeAscii85(bytes);
      case 'RunLengthDecode':
      case 'RL':
        return decodeRunLength(bytes);
      default:
        throw malformed('a stream that has to be read uses an unknown filter');
    }
  }, data);
}

/** Skips the zlib header and checksum, and takes a stream without a last block: producers get all three wrong. */
function inflate(data: Buffer): Buffer {
  return decompress(inflateRawSync, data.subarray(2), constants.Z_SYNC_FLUSH);
}

/** Whether Flate data runs to its end, which a stream that lost bytes does not. */
export function inflatesWhole(data: Buffer): boolean {
  try {
    inflateRawSync(data.subarray(2), { maxOutputLength: LIMITS.inflatedBytes });
    return true;
  } catch (error) {
    return codeOf(error) === 'ERR_BUFFER_TOO_LARGE';
  }
}

function decompress(method: typeof inflateRawSync, data: Buffer, finishFlush?: number): Buffer {
  try {
    return method(data, { maxOutputLength: LIMITS.inflatedBytes, finishFlush });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw exceeded('inflatedBytes', { cause: error });
    throw malformed('a compressed stream cannot be read', { cause: error });
  }
}

class Output {
  #bytes = Buffer.alloc(4096);
  length = 0;

  push(byte: number): void {
    if (this.length === this.#bytes.length) {
      if (this.length >= LIMITS.inflatedBytes) throw exceeded('inflatedBytes');
      this.#bytes = Buffer.concat([this.#bytes], this.length * 2);
    }
    this.#bytes[this.length++] = byte;
  }

  repeat(start: number, length: number): void {
    for (let index = start; index < start + length; index++) this.push(this.#bytes[index] ?? 0);
  }

  bytes(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }
}

function decodeAscii85(data: Buffer): Buffer {
  const output = new Output();
  const text = data.toString('latin1').replace(/^<~|~.*|[^!-uz]/gs, '');
  for (const [group] of text.matchAll(/z|[!-u]{2,5}/g)) {
    const digits = group === 'z' ? '!!!!!' : group;
    const value = Buffer.from(digits.padEnd(5, 'u')).reduce((sum, digit) => sum * 85 + digit - 33, 0);
    for (let index = 0; index < digits.length - 1; index++) output.push((value >>> (24 - 8 * index)) & 0xff);
  }
  return output.bytes();
}

function decodeRunLength(data: Buffer): Buffer {
  const END_OF_DATA = 128;
  const output = new Output();
  for (let position = 0; ; ) {
    const run = data[position++] ?? END_OF_DATA;
    if (run === END_OF_DATA) return output.bytes();
    if (run < END_OF_DATA) {
      for (const byte of data.subarray(position, position + run + 1)) output.push(byte);
      position += run + 1;
    } else {
      for (let count = 257 - run; count > 0; count--) output.push(data[position] ?? 0);
      position++;
    }
  }
}

/** §7.4.4.2. A table entry is a span of the output: a sequence and the first byte of the one after it. */
function decodeLzw(data: Buffer, earlyChange: number): Buffer {
  const [CLEAR, END_OF_DATA, FIRST_ENTRY] = [256, 257, 258];
  const output = new Output();
  let table: { start: number; length: number }[] = [];
  let [bits, bitCount] = [0, 0];
  for (const byte of data) {
    bits = ((bits << 8) | byte) & 0xffffff;
    bitCount += 8;
    const width = Math.min(12, 32 - Math.clz32(END_OF_DATA + table.length + earlyChange));
    if (bitCount < width) continue;
    bitCount -= width;
    const code = (bits >> bitCount) & ((1 << width) - 1);
    if (code === END_OF_DATA) break;
    if (code === CLEAR) {
      table = [];
      continue;
    }
    const start = output.length;
    const entry = table[code - FIRST_ENTRY];
    if (entry) output.repeat(entry.start, entry.length);
    else if (code < CLEAR) output.push(code);
    else throw malformed('a compressed stream cannot be read');
    if (table.length < 4096) table.push({ start, length: output.length - start + 1 });
  }
  return output.bytes();
}
