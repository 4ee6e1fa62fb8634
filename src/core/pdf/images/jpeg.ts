import { invalid, type JobError } from '../../errors.ts';
import { dict } from '../syntax/objects.ts';
import { orientationOf } from './exif.ts';
import { type Segment, START_OF_SCAN, segmentsOf } from './jpeg-segments.ts';
import { checkSize, damagedImage, type Raster } from './raster.ts';

/** Baseline, extended and progressive Huffman coding: what DCTDecode reads (ISO 32000-2 §7.4.8). */
const SUPPORTED_FRAMES = [0xc0, 0xc1, 0xc2];
const OTHER_FRAMES = [0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf];
const [HUFFMAN_TABLES, QUANTISATION_TABLES, RESTART_INTERVAL] = [0xc4, 0xdb, 0xdd];
const NEEDED = new Set([...SUPPORTED_FRAMES, HUFFMAN_TABLES, QUANTISATION_TABLES, RESTART_INTERVAL, START_OF_SCAN]);
const MAX_SEGMENTS = 10_000;

const APPLICATIONS = {
  jfif: { marker: 0xe0, label: 'JFIF\0' },
  exif: { marker: 0xe1, label: 'Exif\0\0' },
  profile: { marker: 0xe2, label: 'ICC_PROFILE\0' },
  adobe: { marker: 0xee, label: 'Adobe' },
};
const UNITS_PER_INCH = [undefined, 1, 2.54];

export function jpegMemory(jpeg: Buffer): number {
  frameOf(segmentsOf(jpeg));
  return jpeg.length;
}

/** Keeps the coded data as it is, and leaves out every segment that a decoder does not need. */
export function readJpeg(jpeg: Buffer): Raster {
  const segments: Segment[] = [];
  for (const segment of segmentsOf(jpeg)) {
    if (segments.push(segment) > MAX_SEGMENTS) throw damagedImage('it has too many segments');
  }
  const frame = frameOf(segments);
  checkScans(segments, frame);
  const [[jfif], [exif], [adobe]] = [dataOf(segments, 'jfif'), dataOf(segments, 'exif'), dataOf(segments, 'adobe')];
  const entries = dict({ Filter: 'DCTDecode', BitsPerComponent: 8 });
  // Adobe's programs store CMYK inverted.
  if (adobe && frame.components === 4) entries.set('Decode', [1, 0, 1, 0, 1, 0, 1, 0]);
  const data = Buffer.concat([
    Buffer.from('ffd8', 'hex'),
    ...colourHints(jfif, adobe),
    ...segments.filter(({ marker }) => NEEDED.has(marker)).map(({ bytes }) => bytes),
    Buffer.from('ffd9', 'hex'),
  ]);
  return {
    ...frame,
    density: jfif && densityOf(jfif),
    orientation: exif && orientationOf(exif),
    profile: profileOf(dataOf(segments, 'profile')),
    colour: { entries, data },
  };
}

type Frame = Pick<Raster, 'columns' | 'rows' | 'components'>;

function frameOf(segments: Iterable<Segment>): Frame {
  for (const { marker, body } of segments) {
    if (OTHER_FRAMES.includes(marker)) throw unsupported('is lossless, hierarchical or arithmetic-coded');
    if (marker === START_OF_SCAN) break;
    if (!SUPPORTED_FRAMES.includes(marker)) continue;
    const components = body[5] ?? 0;
    if (body.length !== 6 + 3 * components) break;
    if (body[0] !== 8) throw unsupported(`has ${body[0]} bits a sample`);
    if (![1, 3, 4].includes(components)) throw unsupported(`has ${components} colour components`);
    const [rows, columns] = [body.readUInt16BE(1), body.readUInt16BE(3)];
    checkSize(columns, rows);
    return { columns, rows, components };
  }
  throw damagedImage('its header cannot be read');
}

function checkScans(segments: Segment[], { columns, rows }: Frame): void {
  if (!segments.some(({ marker }) => marker === QUANTISATION_TABLES)) throw damagedImage('its tables are missing');
  const scans = segments.filter(({ marker }) => marker === START_OF_SCAN);
  const codedBits = 8 * scans.reduce((sum, { bytes, body }) => sum + bytes.length - body.length - 4, 0);
  // Even a blank block of 8 × 8 pixels takes one bit.
  if (codedBits < (columns * rows) / 64) throw damagedImage('pixels are missing');
}

/** What follows the label in each segment of one application. */
function dataOf(segments: Segment[], application: keyof typeof APPLICATIONS): Buffer[] {
  const { marker, label } = APPLICATIONS[application];
  return segments
    .filter((segment) => segment.marker === marker && segment.body.toString('latin1', 0, label.length) === label)
    .map(({ body }) => body.subarray(label.length));
}

/** Decoders tell YCbCr from RGB by these two segments. They are written anew, since JFIF can hold a thumbnail. */
function colourHints(jfif: Buffer | undefined, adobe: Buffer | undefined): Buffer[] {
  const transform = String.fromCharCode(adobe?.[6] ?? 0);
  return [
    Buffer.from(jfif ? '\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0' : '', 'latin1'),
    Buffer.from(adobe ? `\xff\xee\0\x0eAdobe\0\x64\0\0\0\0${transform}` : '', 'latin1'),
  ];
}

function densityOf(jfif: Buffer): Raster['density'] {
  if (jfif.length < 7) return undefined;
  return { x: jfif.readUInt16BE(3), y: jfif.readUInt16BE(5), unitsPerInch: UNITS_PER_INCH[jfif.readUInt8(2)] };
}

/** Each piece starts with its number and the count of pieces (ICC.1 Annex B.4). */
function profileOf(pieces: Buffer[]): Buffer {
  return Buffer.concat(pieces.toSorted((a, b) => (a[0] ?? 0) - (b[0] ?? 0)).map((piece) => piece.subarray(2)));
}

function unsupported(what: string): JobError {
  return invalid(`The JPEG image ${what}, which a PDF cannot hold. Save it as an ordinary JPEG or as a PNG.`);
}
