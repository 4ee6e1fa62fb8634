import { damagedImage, truncatedImage } from './raster.ts';

/** A marker segment (ITU-T T.81 Annex B). */
export interface Segment {
  marker: number;
  /** What follows the length. */
  body: Buffer;
  /** All of it, with the coded data if it is a scan. */
  bytes: Buffer;
}

export const START_OF_SCAN = 0xda;
const [START_OF_IMAGE, END_OF_IMAGE] = [0xd8, 0xd9];
const [PREFIX, LOWEST_MARKER] = [0xff, 0xc0];

const isRestart = (marker: number) => marker >= 0xd0 && marker <= 0xd7;

/** The segments between the start and the end of the image. What follows, such as a phone's video clip, is not read. */
export function* segmentsOf(jpeg: Buffer): Generator<Segment> {
  for (let start = nextMarker(jpeg, 2); jpeg[start + 1] !== END_OF_IMAGE; ) {
    const marker = jpeg.readUInt8(start + 1);
    if (marker < LOWEST_MARKER || marker === START_OF_IMAGE) throw damagedImage('it has a marker out of place');
    if (start + 4 > jpeg.length) throw truncatedImage();
    const end = start + 2 + jpeg.readUInt16BE(start + 2);
    if (end < start + 4) throw damagedImage('a segment has no length');
    const next = nextMarker(jpeg, end);
    const bytes = jpeg.subarray(start, marker === START_OF_SCAN ? next : end);
    yield { marker, body: jpeg.subarray(start + 4, end), bytes };
    start = next;
  }
}

/** Passes over coded data, with its stuffed zeros and restart markers, and over padding. */
function nextMarker(jpeg: Buffer, from: number): number {
  for (let at = jpeg.indexOf(PREFIX, from); at !== -1; at = jpeg.indexOf(PREFIX, at + 1)) {
    const marker = jpeg[at + 1];
    if (marker && marker !== PREFIX && !isRestart(marker)) return at;
  }
  throw truncatedImage();
}
