import { invalid } from '../../errors.ts';
import { type Document, Stream } from '../document/document.ts';
import type { Matrix } from '../document/pages.ts';
import { dict, type PdfValue, type Ref } from '../syntax/objects.ts';
import { jpegMemory, readJpeg } from './jpeg.ts';
import { pngMemory, readPng } from './png.ts';
import { PNG_SIGNATURE } from './png-chunks.ts';
import type { Raster, Samples } from './raster.ts';

/** An image that any number of documents can draw. */
export interface Image {
  /** In points, upright. Without a density, a pixel is one point wide. */
  width: number;
  height: number;
  hasDensity: boolean;
  raster: Raster;
}

const FORMATS = [
  { mediaType: 'image/png', signature: PNG_SIGNATURE, memory: pngMemory, read: readPng },
  { mediaType: 'image/jpeg', signature: Buffer.from('ffd8ff', 'hex'), memory: jpegMemory, read: readJpeg },
] as const;

/** For each Exif orientation but the first, what turns the unit square upright. */
const UPRIGHT: Record<number, Matrix> = {
  2: [-1, 0, 0, 1, 1, 0],
  3: [-1, 0, 0, -1, 1, 1],
  4: [1, 0, 0, -1, 0, 1],
  5: [0, -1, -1, 0, 1, 1],
  6: [0, -1, 1, 0, 0, 1],
  7: [0, 1, 1, 0, 0, 0],
  8: [0, 1, -1, 0, 1, 0],
};

const COLOUR_SPACES: Record<number, { device: string; icc: string }> = {
  1: { device: 'DeviceGray', icc: 'GRAY' },
  3: { device: 'DeviceRGB', icc: 'RGB ' },
  4: { device: 'DeviceCMYK', icc: 'CMYK' },
};

export function mediaTypeOf(head: Buffer): 'image/png' | 'image/jpeg' | undefined {
  return formatOf(head)?.mediaType;
}

/** The bytes that `prepareImage` will need beside the file's own. Decodes nothing, and refuses too many pixels. */
export function memoryFor(bytes: Buffer): number {
  return (formatOf(bytes) ?? notAnImage()).memory(bytes);
}

export function prepareImage(bytes: Buffer): Image {
  const raster = (formatOf(bytes) ?? notAnImage()).read(bytes);
  const { x, y, unitsPerInch } = raster.density?.x && raster.density.y ? raster.density : { x: 1, y: 1 };
  const pixelWidth = unitsPerInch ? 72 / (x * unitsPerInch) : 1;
  const [across, down] = [raster.columns * pixelWidth, (raster.rows * pixelWidth * x) / y];
  const isSideways = UPRIGHT[raster.orientation ?? 1]?.[0] === 0;
  const [width, height] = isSideways ? [down, across] : [across, down];
  return { width, height, hasDensity: unitsPerInch !== undefined, raster };
}

/** An XObject that draws the image upright in the unit square. */
export function drawImage(document: Document, { raster }: Image): Ref {
  const streamOf = ({ entries, data }: Samples, ColorSpace: PdfValue) => {
    const common = dict({ Type: 'XObject', Subtype: 'Image', Width: raster.columns, Height: raster.rows, ColorSpace });
    return new Stream(new Map([...common, ...entries]), data);
  };
  // Soft masks came with PDF 1.4, and 16-bit samples with 1.5.
  if (document.version < '1.5') document.version = '1.5';
  const stream = streamOf(raster.colour, colourSpaceOf(document, raster));
  if (raster.alpha) stream.dict.set('SMask', document.add(streamOf(raster.alpha, 'DeviceGray')));
  const stored = document.add(stream);
  const Matrix = UPRIGHT[raster.orientation ?? 1];
  if (!Matrix) return stored;
  const Resources = dict({ XObject: dict({ Image: stored }) });
  const entries = dict({ Type: 'XObject', Subtype: 'Form', BBox: [0, 0, 1, 1], Matrix, Resources });
  return document.add(Stream.of('/Image Do', entries));
}

function colourSpaceOf(document: Document, { components, palette, profile }: Raster): PdfValue {
  const { device = null, icc } = COLOUR_SPACES[components] ?? {};
  // ICC.1 §7.2: a profile's header names its colour space, and carries a signature.
  const fits = profile?.toString('latin1', 16, 20) === icc && profile?.toString('latin1', 36, 40) === 'acsp';
  const base = fits ? ['ICCBased', document.add(Stream.of(profile, dict({ N: components })))] : device;
  return palette ? ['Indexed', base, palette.length / 3 - 1, palette] : base;
}

function formatOf(head: Buffer) {
  return FORMATS.find(({ signature }) => signature.equals(head.subarray(0, signature.length)));
}

function notAnImage(): never {
  throw invalid('The image is neither a PNG nor a JPEG. Convert it to one of them.');
}
