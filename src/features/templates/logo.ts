import { PNG } from 'pngjs';
import { asBuffer } from '../../core/bytes.ts';
import { mediaTypeOf, prepareImage } from '../../core/pdf/images/image.ts';
import { thumbnailOf } from '../../core/pdf/images/jpeg-thumbnail.ts';
import { chunksOf } from '../../core/pdf/images/png-chunks.ts';
import { rgbaOf } from '../../core/pdf/images/png-decode.ts';

/** A logo for a mail or a page. Its size is in CSS pixels. */
export interface Logo {
  bytes: Uint8Array;
  format: 'png' | 'jpeg';
  width: number;
  height: number;
}

interface Pixels {
  columns: number;
  rows: number;
  rgba: Uint8Array;
}

const BOX = { width: 240, height: 56 };
const LARGEST_FILE = 200_000;
/** Pixels to a CSS pixel, for a phone's screen. */
const DENSITY = 2;

export async function fitLogo({ logo }: { logo: Uint8Array }): Promise<Logo> {
  const file = Buffer.from(asBuffer(logo));
  const { raster, ...size } = prepareImage(file);
  const scale = Math.min(BOX.width / size.width, BOX.height / size.height);
  const [width, height] = [Math.ceil(size.width * scale - 0.01) || 1, Math.ceil(size.height * scale - 0.01) || 1];
  const format = mediaTypeOf(file) === 'image/png' ? 'png' : 'jpeg';
  if (file.length <= LARGEST_FILE) return { bytes: file, format, width, height };
  const { colour, orientation = 1 } = raster;
  // Some JPEG files are large only by their metadata.
  if (format === 'jpeg' && colour.data.length <= LARGEST_FILE && orientation === 1)
    return { bytes: colour.data, format, width, height };
  const pixels = format === 'png' ? { ...raster, rgba: rgbaOf([...chunksOf(file)]) } : thumbnailOf(file);
  return { bytes: resample(pixels, orientation, DENSITY * width, DENSITY * height), format: 'png', width, height };
}

/** An upright PNG, each of whose pixels is the mean of those that it covers. `orientation` is as in Exif. */
function resample({ columns, rows, rgba }: Pixels, orientation: number, width: number, height: number): Buffer {
  const png = new PNG({ width, height });
  const span = (index: number, of: number, length: number, isReversed: boolean): [number, number] => {
    const at = isReversed ? of - 1 - index : index;
    const start = Math.floor((at * length) / of);
    return [start, Math.max(start + 1, Math.floor(((at + 1) * length) / of))];
  };
  const [flipsColumns, flipsRows] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const isSideways = orientation >= 5 && orientation <= 8;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [left, right] = isSideways ? span(y, height, columns, flipsColumns) : span(x, width, columns, flipsColumns);
      const [top, bottom] = isSideways ? span(x, width, rows, flipsRows) : span(y, height, rows, flipsRows);
      let [red, green, blue, opacity] = [0, 0, 0, 0];
      for (let row = top; row < bottom; row++) {
        for (let at = 4 * (row * columns + left); at < 4 * (row * columns + right); at += 4) {
          const alpha = rgba[at + 3] ?? 0;
          red += alpha * (rgba[at] ?? 0);
          green += alpha * (rgba[at + 1] ?? 0);
          blue += alpha * (rgba[at + 2] ?? 0);
          opacity += alpha;
        }
      }
      const mean = [red / opacity, green / opacity, blue / opacity, opacity / ((right - left) * (bottom - top))];
      png.data.set(mean.map(Math.round), 4 * (y * width + x));
    }
  }
  return PNG.sync.write(png);
}
