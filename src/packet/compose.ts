import { applyBrand, type Brand, coverFor } from '../pdf/brand/brand.ts';
import { extract } from '../pdf/compose/extract.ts';
import { merge } from '../pdf/compose/merge.ts';
import type { Document } from '../pdf/document/document.ts';
import { pagesOf, viewOf } from '../pdf/document/pages.ts';
import type { Part } from './parts.ts';

interface Branding {
  brand: Brand | undefined;
  fields: Record<string, string>;
  time: Date;
}

/** Joins or cuts `sources` into one part, and brands it. Gives the number of pages that branding added. */
export function composePart(sources: Document[], part: Part, { brand, fields, time }: Branding) {
  const { pages } = part;
  const bodies = pages ? sources.map((source) => extract(source, pages)) : sources;
  const facts = { fields, part: part.number, parts: part.total, time };
  const [first] = bodies;
  const firstPage = brand?.design.cover && first && pagesOf(first)[0];
  const cover = brand && firstPage ? coverFor(brand, facts, viewOf(first, firstPage)) : undefined;
  const document = pages && first && !cover ? first : merge(cover ? [cover, ...bodies] : bodies);
  if (brand) applyBrand(document, brand, facts, { hasCover: cover !== undefined });
  return { document, added: cover ? 1 : 0 };
}
