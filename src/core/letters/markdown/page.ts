import { orUndefined } from '../../errors.ts';
import { colourOf, type Size } from '../../pdf/brand/paint.ts';
import type { Document } from '../../pdf/document/document.ts';
import { pagesOf } from '../../pdf/document/pages.ts';
import { drawImage, type Image } from '../../pdf/images/image.ts';
import type { Ref } from '../../pdf/syntax/objects.ts';
import { type Block, type Direction, textOf } from './tree.ts';

const RIGHT_TO_LEFT = ['Adlm', 'Arab', 'Hebr', 'Mand', 'Nkoo', 'Rohg', 'Samr', 'Syrc', 'Thaa'];
/** The relative luminance at which text on white still has the contrast of 4.5 that WCAG 2 asks for. */
const LIGHTEST = 0.18;

export function writingDirection(language: string | undefined): Direction | undefined {
  const script = language && orUndefined(() => new Intl.Locale(language).maximize().script);
  return script ? (RIGHT_TO_LEFT.includes(script) ? 'rtl' : 'ltr') : undefined;
}

/** A template's colour, darkened if words in it would be hard to read. */
export function inkOf(hex: string | undefined): string {
  const colour = colourOf(hex);
  const [red, green, blue] = colour;
  const luminance = 0.2126 * red ** 2.2 + 0.7152 * green ** 2.2 + 0.0722 * blue ** 2.2;
  const scale = Math.min(1, (LIGHTEST / luminance) ** (1 / 2.2));
  return `#${Buffer.from(colour.map((channel) => Math.round(255 * channel * scale))).toString('hex')}`;
}

/** Its first heading. */
export function titleOf(blocks: Block[]): string | undefined {
  const heading = blocks.find((block) => block.type === 'heading');
  return (heading && textOf(heading.content).replace(/\s+/g, ' ').trim()) || undefined;
}

/** Without a density of its own, an image has 96 pixels to the inch, as in a browser. */
export function sizeOf({ width, height, hasDensity }: Image): Size {
  return hasDensity ? { width, height } : { width: 0.75 * width, height: 0.75 * height };
}

/**
 * Puts each image where its stand-in is, whose width in pixels is the image's number. Typst would decode and compress
 * every image again for each letter, and would keep a photograph's metadata.
 */
export function placeImages(document: Document, images: Image[]): void {
  if (images.length === 0) return;
  const drawn = new Map<Image, Ref>();
  const listed = pagesOf(document).map(({ dict }) =>
    document.dict(document.dict(dict.get('Resources'))?.get('XObject')),
  );
  for (const objects of new Set(listed)) {
    for (const [name, standIn] of objects ?? []) {
      const image = images[(document.number(document.dict(standIn)?.get('Width')) ?? 0) - 1];
      if (!image) continue;
      const ref = drawn.get(image) ?? drawImage(document, image);
      drawn.set(image, ref);
      objects?.set(name, ref);
    }
  }
}
