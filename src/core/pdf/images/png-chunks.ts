import { crc32 } from 'node:zlib';
import { checkSize, damagedImage, truncatedImage } from './raster.ts';

export interface PngHeader {
  columns: number;
  rows: number;
  depth: number;
  channels: number;
  kind: 'grey' | 'rgb' | 'palette';
  hasAlpha: boolean;
  interlaced: boolean;
}

export interface Chunk {
  type: string;
  body: Buffer;
  /** With its length, type and checksum. */
  bytes: Buffer;
}

export const PNG_SIGNATURE = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
const FRAMING_BYTES = 12;

/** PNG §11.2.1. */
const COLOUR_TYPES: Record<number, Pick<PngHeader, 'kind' | 'channels' | 'hasAlpha'> & { depths: number[] }> = {
  0: { kind: 'grey', channels: 1, hasAlpha: false, depths: [1, 2, 4, 8, 16] },
  2: { kind: 'rgb', channels: 3, hasAlpha: false, depths: [8, 16] },
  3: { kind: 'palette', channels: 1, hasAlpha: false, depths: [1, 2, 4, 8] },
  4: { kind: 'grey', channels: 2, hasAlpha: true, depths: [8, 16] },
  6: { kind: 'rgb', channels: 4, hasAlpha: true, depths: [8, 16] },
};

/** Every chunk up to the image's trailer, each checked against its checksum. */
export function* chunksOf(png: Buffer): Generator<Chunk> {
  for (let start = PNG_SIGNATURE.length, type = ''; type !== 'IEND'; ) {
    if (start + FRAMING_BYTES > png.length) throw truncatedImage();
    const end = start + FRAMING_BYTES + png.readUInt32BE(start);
    if (end > png.length) throw truncatedImage();
    if (crc32(png.subarray(start + 4, end - 4)) !== png.readUInt32BE(end - 4)) {
      throw damagedImage('a checksum is wrong');
    }
    type = png.toString('latin1', start + 4, start + 8);
    yield { type, body: png.subarray(start + 8, end - 4), bytes: png.subarray(start, end) };
    start = end;
  }
}

export function headerOf(png: Buffer): PngHeader {
  const [first] = chunksOf(png);
  if (first?.type !== 'IHDR' || first.body.length !== 13) throw damagedImage('its header is missing');
  const [depth = 0, colourType = 0, compression, filter, interlace = 0] = first.body.subarray(8);
  const colour = COLOUR_TYPES[colourType];
  if (!colour?.depths.includes(depth) || compression || filter || interlace > 1) {
    throw damagedImage('its header cannot be read');
  }
  const [columns, rows] = [first.body.readUInt32BE(0), first.body.readUInt32BE(4)];
  checkSize(columns, rows);
  return { ...colour, columns, rows, depth, interlaced: interlace === 1 };
}

/** Adam7 (PNG §8.2): the first column and row of each pass, and its steps across and down. */
const INTERLACED_PASSES = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
] as const;

/** How the inflated data is laid out. `rowBytes` counts the byte that names a row's filter. */
export function passesOf({ columns, rows, depth, channels, interlaced }: PngHeader) {
  return (interlaced ? INTERLACED_PASSES : [[0, 0, 1, 1] as const])
    .filter(([left, top]) => left < columns && top < rows)
    .map(([left, top, across, down]) => ({
      rows: Math.ceil((rows - top) / down),
      rowBytes: 1 + Math.ceil((Math.ceil((columns - left) / across) * channels * depth) / 8),
    }));
}
