import { type Dict, dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { serialize } from '../syntax/serialize.ts';
import type { StreamData } from './reader.ts';
import type { Location } from './xref.ts';

/** Takes the next bytes of a result. The chunk is valid only during the call. */
export type Sink = (chunk: Buffer) => void;

/** Entries of a trailer that describe the file it was read from, not the document. */
export const OF_THE_FILE = ['Size', 'Prev', 'XRefStm', 'Type', 'W', 'Index', 'Length', 'Filter', 'DecodeParms', 'DL'];
const BUFFER_BYTES = 16 * 1024;
const LARGEST_COPY = 4 * 1024;
const LONGEST_FILLED_GAP = 1000;
const FREE_GENERATION = 65535;

/** Writes a PDF in one pass. It compresses nothing, since zlib's output differs between versions. */
export class PdfWriter {
  readonly #sink: Sink;
  readonly #locations = new Map<number, Location>();
  readonly #buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  #buffered = 0;
  #offset = 0;

  constructor(sink: Sink, version: string) {
    this.#sink = sink;
    this.#text(`%PDF-${version}\n%\xe2\xe3\xcf\xd3\n`);
  }

  object(ref: Ref, value: PdfValue): void {
    this.#begin(ref, value, 'endobj');
  }

  stream(ref: Ref, entries: Dict, { length, chunks }: StreamData): void {
    this.#begin(ref, new Map(entries).set('Length', length), 'stream');
    for (const chunk of chunks) this.#bytes(chunk);
    this.#text('\nendstream\nendobj\n');
  }

  /** Records an object that is inside an object stream. */
  packed(number: number, container: number, index: number): void {
    this.#locations.set(number, { container, index });
  }

  /** `size` is above every object number that the document may refer to. */
  finish(trailer: Dict, size: number): void {
    const start = this.#offset;
    const entries = new Map([...trailer].filter(([key]) => !OF_THE_FILE.includes(key)));
    if ([...this.#locations.values()].some((location) => 'container' in location)) this.#xrefStream(entries, size);
    else this.#xrefTable(entries);
    this.#text(`startxref\n${start}\n%%EOF\n`);
    this.flush();
    this.#buffer.fill(0);
  }

  #begin(ref: Ref, value: PdfValue, keyword: string): void {
    this.#locations.set(ref.number, { offset: this.#offset, generation: ref.generation });
    this.#text(`${ref.number} ${ref.generation} obj\n${serialize(value)}\n${keyword}\n`);
  }

  #xrefTable(trailer: Dict): void {
    let size = 0;
    this.#text('xref\n');
    for (const [first, count] of this.#subsections()) {
      this.#text(`${first} ${count}\n`);
      for (size = first; size < first + count; size++) {
        const [type, offset, generation] = this.#row(size);
        this.#text(`${String(offset).padStart(10, '0')} ${String(generation).padStart(5, '0')} ${type ? 'n' : 'f'} \n`);
      }
    }
    this.#text(`trailer\n${serialize(trailer.set('Size', size))}\n`);
  }

  #xrefStream(trailer: Dict, number: number): void {
    this.#locations.set(number, { offset: this.#offset, generation: 0 });
    const subsections = this.#subsections();
    const secondWidth = Math.max(this.#offset, number) < 2 ** 32 ? 4 : 6;
    const rows = Buffer.alloc(subsections.reduce((sum, [, count]) => sum + count, 0) * (1 + secondWidth + 3));
    let position = 0;
    for (const [first, count] of subsections) {
      for (let next = first; next < first + count; next++) {
        const [type, second, third] = this.#row(next);
        position = rows.writeUInt8(type, position);
        position = rows.writeUIntBE(second, position, secondWidth);
        position = rows.writeUIntBE(third, position, 3);
      }
    }
    const own = dict({ Type: 'XRef', Size: number + 1, W: [1, secondWidth, 3], Index: subsections.flat() });
    this.stream(new Ref(number), new Map([...own, ...trailer]), { length: rows.length, chunks: [rows] });
  }

  /** ISO 32000-2 §7.5.8.3, table 18. */
  #row(number: number): [number, number, number] {
    const location = this.#locations.get(number);
    if (!location) return [0, 0, FREE_GENERATION];
    return 'offset' in location ? [1, location.offset, location.generation] : [2, location.container, location.index];
  }

  /** First number and count. Strict readers want one subsection, so all but huge gaps are filled. */
  #subsections(): [number, number][] {
    let current: [number, number] = [0, 1];
    const subsections = [current];
    for (const number of Float64Array.from(this.#locations.keys()).sort()) {
      if (number - (current[0] + current[1]) > LONGEST_FILLED_GAP) {
        current = [number, 0];
        subsections.push(current);
      }
      current[1] = number - current[0] + 1;
    }
    return subsections;
  }

  #text(text: string): void {
    if (text.length > BUFFER_BYTES - this.#buffered) {
      this.#bytes(Buffer.from(text, 'latin1'));
    } else {
      this.#buffered += this.#buffer.write(text, this.#buffered, 'latin1');
      this.#offset += text.length;
    }
  }

  #bytes(chunk: Buffer): void {
    if (chunk.length > Math.min(LARGEST_COPY, BUFFER_BYTES - this.#buffered)) this.flush();
    if (chunk.length > LARGEST_COPY) this.#sink(chunk);
    else this.#buffered += chunk.copy(this.#buffer, this.#buffered);
    this.#offset += chunk.length;
  }

  flush(): void {
    if (this.#buffered > 0) this.#sink(this.#buffer.subarray(0, this.#buffered));
    this.#buffered = 0;
  }
}
