import { type Document, Stream } from '../document/document.ts';
import { type Box, type Matrix, transformBox, type View } from '../document/pages.ts';
import { type Dict, type PdfValue, Ref } from '../syntax/objects.ts';

/** How a page's content is moved, in the page's own space: scaled about the origin, then shifted. */
export interface Shrink {
  scale: number;
  x: number;
  y: number;
  /** What was visible before. */
  visible: Box;
}

/** Fits the whole page, centred, between a header and a footer of these depths. */
export function shrinkBetween({ width, height, matrix }: View, top: number, bottom: number): Shrink {
  const scale = (height - top - bottom) / height;
  const left = (width * (1 - scale)) / 2;
  const [a, b, c, d, e, f] = matrix;
  return {
    scale,
    x: a * left + c * bottom + e * (1 - scale),
    y: b * left + d * bottom + f * (1 - scale),
    visible: transformBox([0, 0, width, height], matrix),
  };
}

export const matrixOf = ({ scale, x, y }: Shrink): Matrix => [scale, 0, 0, scale, x, y];

/**
 * A pattern is placed in the page's default space, whatever the transformation in force (ISO 32000-2 §8.7.2).
 * Gives moved copies, since other pages and forms may use the same patterns.
 */
export function movedPatterns(document: Document, patterns: Dict, { scale, x, y }: Shrink): Dict {
  function moved(value: PdfValue): PdfValue {
    const entries = document.dict(value);
    if (!entries) return value;
    const given = document.list(entries.get('Matrix')).map((entry) => document.number(entry));
    const [a = 1, b = 0, c = 0, d = 1, e = 0, f = 0] = given;
    const matrix = [a * scale, b * scale, c * scale, d * scale, e * scale + x, f * scale + y];
    const copy = new Map(entries).set('Matrix', matrix);
    const stream = document.stream(value);
    return document.add(stream ? new Stream(copy, stream.data) : copy);
  }
  return new Map([...patterns].map(([name, pattern]) => [name, moved(pattern)]));
}

/** A form with no resources borrows its page's (§7.8.3). It moves with the content, so it needs unmoved patterns. */
export function lendResourcesToForms(document: Document, resources: Dict): void {
  let lent: Ref | undefined;
  for (const object of document.dict(resources.get('XObject'))?.values() ?? []) {
    const form = object instanceof Ref ? document.dict(object) : undefined;
    if (form?.get('Subtype') !== 'Form' || form.has('Resources')) continue;
    lent ??= document.add(resources);
    form.set('Resources', lent);
  }
}
