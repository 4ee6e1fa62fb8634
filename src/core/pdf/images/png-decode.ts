import { deflateSync } from 'node:zlib';
import { PNG } from 'pngjs';
import { dict } from '../syntax/objects.ts';
import { type Chunk, PNG_SIGNATURE } from './png-chunks.ts';
import { damagedImage, type Raster, type Samples } from './raster.ts';

const OF_THE_PIXELS = ['PLTE', 'tRNS', 'IDAT', 'IEND'];
const OPAQUE = 255;

/** Colour and alpha apart, as PDF wants them, at 8 bits a sample. */
export function decodePng(chunks: Chunk[], components: number): Pick<Raster, 'colour' | 'alpha'> {
  const rgba = rgbaOf(chunks);
  const alpha = channelsOf(rgba, 3, 1);
  return {
    colour: compressed(channelsOf(rgba, 0, components)),
    alpha: alpha.every((sample) => sample === OPAQUE) ? undefined : compressed(alpha),
  };
}

export function rgbaOf(chunks: Chunk[]): Buffer {
  // Only the first chunk is the header whose size was checked.
  const needed = chunks.filter(({ type }, index) => index === 0 || OF_THE_PIXELS.includes(type));
  try {
    return PNG.sync.read(Buffer.concat([PNG_SIGNATURE, ...needed.map(({ bytes }) => bytes)]), { checkCRC: false }).data;
  } catch (error) {
    throw damagedImage('its pixels cannot be read', { cause: error });
  }
}

function channelsOf(rgba: Buffer, first: number, count: number): Buffer {
  const samples = Buffer.alloc((rgba.length / 4) * count);
  for (let pixel = 0, written = 0; pixel < rgba.length; pixel += 4) {
    for (let channel = first; channel < first + count; channel++) samples[written++] = rgba[pixel + channel] ?? 0;
  }
  return samples;
}

function compressed(samples: Buffer): Samples {
  return { entries: dict({ Filter: 'FlateDecode', BitsPerComponent: 8 }), data: deflateSync(samples) };
}
