import { invalid, JobError } from '../../errors.ts';
import type { Dict } from '../syntax/objects.ts';

const MAX_PIXELS = 64_000_000;

/** Compressed samples, with the entries of an image XObject (ISO 32000-2 §8.9.5) that say how to read them. */
export interface Samples {
  entries: Dict;
  data: Buffer;
}

/** What a PNG or JPEG file holds, as it is stored: not yet turned upright. */
export interface Raster {
  columns: number;
  rows: number;
  /** Pixels per unit, across and down. Without `unitsPerInch`, it gives only the shape of a pixel. */
  density?: { x: number; y: number; unitsPerInch?: number };
  /** As in Exif, from 1 to 8. */
  orientation?: number;
  /** Of the colour space: 1 for grey, 3 for RGB, 4 for CMYK. */
  components: number;
  /** If present, the samples are indices into it. */
  palette?: Buffer;
  /** An ICC profile. */
  profile?: Buffer;
  colour: Samples;
  alpha?: Samples;
}

export function damagedImage(what: string, options?: ErrorOptions): JobError {
  return invalid(`The image is damaged: ${what}. Ask the sender for a new copy.`, options);
}

export function truncatedImage(): JobError {
  return invalid(
    'The image is truncated: its end is missing. Copy or download it again, or ask the sender for a new copy.',
  );
}

export function checkSize(columns: number, rows: number): void {
  if (columns * rows === 0) throw damagedImage('it states no size');
  if (columns * rows <= MAX_PIXELS) return;
  throw new JobError(
    'limit_exceeded',
    `The image has ${columns} × ${rows} pixels, more than ${MAX_PIXELS / 1e6} million. Scale it down.`,
  );
}
