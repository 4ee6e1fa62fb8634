import { applyBrand, type Brand, coverFor, paperFor } from '../brand/brand.ts';
import type { Document } from '../document/document.ts';
import { pagesOf, viewOf } from '../document/pages.ts';
import { ignoreLoss, type Lose } from '../loss.ts';
import { extract } from './extract.ts';
import { merge } from './merge.ts';

interface Branding {
  brand: Brand | undefined;
  fields: Record<string, string>;
  time: Date;
  /** For each source, whether its pages leave room for a header and a footer, and so are not shrunk. */
  haveMargins?: (boolean | undefined)[];
}

/**
 * Joins or cuts `sources` into one part, and brands it. Gives the number of pages that branding added. `notes` takes
 * each source's losses.
 */
export function composePart(sources: Document[], part: Part, branding: Branding, notes: Lose[] = []) {
  const { brand, fields, time, haveMargins = [] } = branding;
  const { pages } = part;
  const bodies = pages ? sources.map((source, index) => extract(source, pages, notes[index])) : sources;
  const facts = { fields, part: part.number, parts: part.total, time };
  const [first] = bodies;
  const firstPage = brand?.design.cover && first && pagesOf(first)[0];
  const cover = brand && firstPage ? coverFor(brand, facts, paperFor(viewOf(first, firstPage))) : undefined;
  const hasCover = cover !== undefined;
  const roomy = haveMargins.includes(true)
    ? bodies.flatMap((body, index) => pagesOf(body).map(() => haveMargins[index] === true))
    : [];
  const merging = { hasCover, notes: hasCover ? [ignoreLoss, ...notes] : notes };
  const document = pages && first && !cover ? first : merge(cover ? [cover, ...bodies] : bodies, merging);
  if (brand) {
    const measured = hasViewports(document) ? bodies.map(hasViewports) : [];
    applyBrand(document, brand, facts, { hasCover, roomy: hasCover ? [true, ...roomy] : roomy });
    for (const [index, had] of measured.entries()) if (had && !hasViewports(document)) notes[index]?.('measurements');
  }
  return { document, added: cover ? 1 : 0 };
}

const hasViewports = (document: Document) => pagesOf(document).some(({ dict }) => dict.has('VP'));

/** One file that a packet gives. */
export interface Part {
  name: string;
  /** The documents that it is made of. */
  ids: string[];
  /** For a split: the pages that it takes, counted from 0. */
  pages?: number[];
  number: number;
  total: number;
}
