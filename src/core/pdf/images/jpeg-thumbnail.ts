import { type Segment, START_OF_SCAN, segmentsOf } from './jpeg-segments.ts';
import { damagedImage } from './raster.ts';

// A JPEG at an eighth of its size. Each block's first coefficient is its mean (T.81 §A.3.3), so no transform is needed.

interface Component {
  id: number;
  across: number;
  down: number;
  table: number;
  /** The first coefficient of each block, in rows of `stride`. */
  means: Int16Array;
  stride: number;
}

interface Frame {
  width: number;
  height: number;
  isProgressive: boolean;
  /** The most blocks that a component has in a unit. */
  across: number;
  down: number;
  components: Component[];
}

/** Symbols by their codes, each of which is written after a leading 1. */
type Codes = Map<number, number>;

export function thumbnailOf(jpeg: Buffer): { columns: number; rows: number; rgba: Uint8Array } {
  const [codes, steps] = [new Map<number, Codes>(), new Map<number, number>()];
  let frame: Frame | undefined;
  let interval = 0;
  let transform: number | undefined;
  for (const segment of segmentsOf(jpeg)) {
    const { marker, body } = segment;
    if (marker >= 0xc0 && marker <= 0xc2) frame = readFrame(segment);
    else if (marker === 0xc4) readCodes(body, codes);
    else if (marker === 0xdb) readSteps(body, steps);
    else if (marker === 0xdd) interval = body.readUInt16BE(0);
    else if (marker === 0xee && body.toString('latin1', 0, 5) === 'Adobe') transform = body[11];
    else if (marker === START_OF_SCAN && frame) readScan(segment, frame, codes, interval);
  }
  if (!frame) throw damagedImage('its header cannot be read');
  const { across, down, components } = frame;
  const [columns, rows] = [Math.ceil(frame.width / 8), Math.ceil(frame.height / 8)];
  const rgba = new Uint8ClampedArray(4 * columns * rows).fill(255);
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      const levels = components.map((part) => {
        const block = Math.floor((y * part.down) / down) * part.stride + Math.floor((x * part.across) / across);
        return 128 + ((part.means[block] ?? 0) * (steps.get(part.table) ?? 1)) / 8;
      });
      rgba.set(rgbOf(levels, transform), 4 * (y * columns + x));
    }
  }
  return { columns, rows, rgba: new Uint8Array(rgba.buffer) };
}

/** `transform` is that of Adobe's segment, whose presence also means that CMYK is stored inverted. */
function rgbOf(levels: number[], transform: number | undefined): number[] {
  const [luma = 0, blue = 128, red = 128, black] = levels;
  const [cb, cr] = [blue - 128, red - 128];
  const converted = [luma + 1.402 * cr, luma - 0.344136 * cb - 0.714136 * cr, luma + 1.772 * cb];
  if (black === undefined) return transform === 0 && levels.length === 3 ? levels : converted;
  const inks = transform === 2 ? converted.map((level) => 255 - level) : levels.slice(0, 3);
  return inks.map((ink) => (transform === undefined ? (255 - ink) * (255 - black) : ink * black) / 255);
}

function readFrame({ marker, body }: Segment): Frame {
  const [height, width] = [body.readUInt16BE(1), body.readUInt16BE(3)];
  const parts = Array.from({ length: body.readUInt8(5) }, (_, index) => {
    const [id = 0, sampling = 0, table = 0] = body.subarray(6 + 3 * index);
    return { id, across: sampling >> 4, down: sampling & 15, table };
  });
  const [across, down] = [Math.max(...parts.map((part) => part.across)), Math.max(...parts.map((part) => part.down))];
  const components = parts.map((part) => {
    const stride = part.across * Math.ceil(width / 8 / across);
    return { ...part, stride, means: new Int16Array(stride * part.down * Math.ceil(height / 8 / down)) };
  });
  return { width, height, isProgressive: marker === 0xc2, across, down, components };
}

function readSteps(body: Buffer, steps: Map<number, number>): void {
  for (let at = 0; at < body.length; ) {
    const width = 1 + (body.readUInt8(at) >> 4);
    steps.set(body.readUInt8(at) & 15, body.readUIntBE(at + 1, width));
    at += 1 + 64 * width;
  }
}

/** T.81 Annex C. */
function readCodes(body: Buffer, tables: Map<number, Codes>): void {
  for (let at = 0; at < body.length; ) {
    const codes: Codes = new Map();
    tables.set(body.readUInt8(at), codes);
    const counts = body.subarray(at + 1, at + 17);
    at += 17;
    let code = 1;
    for (const count of counts) {
      code *= 2;
      for (let index = 0; index < count; index++) codes.set(code++, body.readUInt8(at++));
    }
  }
}

class Bits {
  readonly #data: Buffer;
  #at = 0;
  #byte = 0;
  #left = 0;

  constructor(data: Buffer) {
    this.#data = data;
  }

  read(count: number): number {
    let value = 0;
    for (let index = 0; index < count; index++) {
      if (this.#left === 0) {
        if (this.#at >= this.#data.length) throw damagedImage('pixels are missing');
        this.#byte = this.#data[this.#at] ?? 0;
        this.#at += this.#byte === 0xff ? 2 : 1;
        this.#left = 8;
      }
      value = 2 * value + ((this.#byte >> --this.#left) & 1);
    }
    return value;
  }

  symbol(codes: Codes | undefined): number {
    for (let code = 1; code < 2 ** 16; ) {
      code = 2 * code + this.read(1);
      const symbol = codes?.get(code);
      if (symbol !== undefined) return symbol;
    }
    throw damagedImage('its pixels cannot be read');
  }

  /** T.81 §F.2.2.1. */
  difference(codes: Codes | undefined): number {
    const size = this.symbol(codes);
    const value = this.read(size);
    return size > 0 && value < 2 ** (size - 1) ? value + 1 - 2 ** size : value;
  }

  skipDetail(codes: Codes | undefined): void {
    for (let index = 1; index < 64; index++) {
      const symbol = this.symbol(codes);
      if (symbol === 0) return;
      index += symbol >> 4;
      this.read(symbol & 15);
    }
  }

  restart(): void {
    this.#left = 0;
    while (this.#data[this.#at] === 0xff) this.#at++;
    this.#at++;
  }
}

function readScan({ body, bytes }: Segment, frame: Frame, codes: Map<number, Codes>, interval: number): void {
  const count = body.readUInt8(0);
  const [first = 0, , approximation = 0] = frame.isProgressive ? body.subarray(1 + 2 * count) : [];
  if (first > 0) return;
  const parts = Array.from({ length: count }, (_, index) => {
    const [id, tables = 0] = body.subarray(1 + 2 * index);
    const component = frame.components.find((part) => part.id === id);
    if (!component) throw damagedImage('its header cannot be read');
    // A scan of one component has one block in a unit (T.81 §A.2.2).
    const unit = count === 1 ? { across: 1, down: 1 } : component;
    return { component, unit, mean: codes.get(tables >> 4), detail: codes.get(16 + (tables & 15)), last: 0 };
  });
  const share = count === 1 && parts[0] ? parts[0].component : { across: 1, down: 1 };
  const columns = Math.ceil((frame.width * share.across) / frame.across / 8);
  const rows = Math.ceil((frame.height * share.down) / frame.down / 8);
  const bits = new Bits(bytes.subarray(4 + body.length));
  const shift = approximation & 15;
  for (let index = 0; index < columns * rows; index++) {
    if (index > 0 && index % interval === 0) {
      bits.restart();
      for (const part of parts) part.last = 0;
    }
    for (const part of parts) {
      const { component, unit } = part;
      for (let block = 0; block < unit.across * unit.down; block++) {
        const row = Math.floor(index / columns) * unit.down + Math.floor(block / unit.across);
        const at = row * component.stride + (index % columns) * unit.across + (block % unit.across);
        if (approximation >> 4 === 0) {
          part.last += bits.difference(part.mean);
          component.means[at] = part.last << shift;
        } else component.means[at] = (component.means[at] ?? 0) | (bits.read(1) << shift);
        if (!frame.isProgressive) bits.skipDetail(part.detail);
      }
    }
  }
}
