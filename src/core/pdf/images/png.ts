import { inflateSync } from 'node:zlib';
import { dict } from '../syntax/objects.ts';
import { orientationOf } from './exif.ts';
import { type Chunk, chunksOf, headerOf, type PngHeader, passesOf } from './png-chunks.ts';
import { decodePng } from './png-decode.ts';
import { damagedImage, type Raster } from './raster.ts';

const MAX_PROFILE_BYTES = 4 * 2 ** 20;
const MAX_CHUNKS = 100_000;
const HIGHEST_FILTER = 4;
const METRES_PER_INCH = 0.0254;
/** Beside the copies of the data: the decoder's RGBA, its colour and alpha apart, and both compressed. */
const DECODED_BYTES_PER_PIXEL = 20;
/** The decoder makes a buffer for each row. */
const DECODED_BYTES_PER_ROW = 256;

export function pngMemory(png: Buffer): number {
  const header = headerOf(png);
  const checking = png.length + inflatedSize(header);
  // A search is enough: finding these letters in the pixels only raises the estimate.
  if (!needsDecoding(header, png.includes('tRNS'))) return checking;
  return 4 * checking + header.rows * (header.columns * DECODED_BYTES_PER_PIXEL + DECODED_BYTES_PER_ROW);
}

export function readPng(png: Buffer): Raster {
  const header = headerOf(png);
  const chunks: Chunk[] = [];
  for (const chunk of chunksOf(png)) {
    if (chunks.push(chunk) > MAX_CHUNKS) throw damagedImage('it has too many chunks');
  }
  const bodyOf = (wanted: string) => chunks.find(({ type }) => type === wanted)?.body;
  const data = Buffer.concat(chunks.filter(({ type }) => type === 'IDAT').map(({ body }) => body));
  checkRows(header, data);
  const palette = header.kind === 'palette' ? checkedPalette(bodyOf('PLTE')) : undefined;
  const [exif, physical, profile] = [bodyOf('eXIf'), bodyOf('pHYs'), bodyOf('iCCP')];
  const components = header.kind === 'grey' ? 1 : 3;
  return {
    columns: header.columns,
    rows: header.rows,
    components,
    density: physical && densityOf(physical),
    orientation: exif && orientationOf(exif),
    profile: profile && inflated(profile.subarray(profile.indexOf(0) + 2), MAX_PROFILE_BYTES),
    ...(needsDecoding(header, bodyOf('tRNS') !== undefined)
      ? decodePng(chunks, components)
      : { palette, colour: { entries: predictorEntries(header), data } }),
  };
}

/** PDF reads PNG's compression and filters (ISO 32000-2 §7.4.4.4), but not its interlacing or its alpha. */
function needsDecoding({ interlaced, hasAlpha }: PngHeader, hasTransparentColours: boolean): boolean {
  return interlaced || hasAlpha || hasTransparentColours;
}

function predictorEntries({ columns, channels, depth }: PngHeader) {
  const parameters = dict({ Predictor: 15, Colors: channels, BitsPerComponent: depth, Columns: columns });
  return dict({ Filter: 'FlateDecode', DecodeParms: parameters, BitsPerComponent: depth });
}

function inflatedSize(header: PngHeader): number {
  return passesOf(header).reduce((sum, { rows, rowBytes }) => sum + rows * rowBytes, 0);
}

/** Data that is passed on unread could show as half a picture, and the decoder would inflate any amount. */
function checkRows(header: PngHeader, data: Buffer): void {
  const size = inflatedSize(header);
  const pixels = inflated(data, size, size + 64);
  if (pixels?.length !== size) throw damagedImage('its pixels do not match its size');
  let offset = 0;
  for (const { rows, rowBytes } of passesOf(header)) {
    for (let row = 0; row < rows; row++, offset += rowBytes) {
      if (pixels.readUInt8(offset) > HIGHEST_FILTER) throw damagedImage('a row has an unknown filter');
    }
  }
  pixels.fill(0);
}

function inflated(data: Buffer, maxOutputLength: number, chunkSize?: number): Buffer | undefined {
  try {
    return inflateSync(data, { maxOutputLength, chunkSize });
  } catch {
    return undefined;
  }
}

function checkedPalette(palette: Buffer | undefined): Buffer {
  if (!palette?.length || palette.length % 3 !== 0 || palette.length > 3 * 256) {
    throw damagedImage('its palette cannot be read');
  }
  return Buffer.from(palette);
}

function densityOf(physical: Buffer): Raster['density'] {
  if (physical.length !== 9) return undefined;
  const unitsPerInch = physical[8] === 1 ? METRES_PER_INCH : undefined;
  return { x: physical.readUInt32BE(0), y: physical.readUInt32BE(4), unitsPerInch };
}
