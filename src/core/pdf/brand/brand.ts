import type { Document } from '../document/document.ts';
import { prepareImage } from '../images/image.ts';
import { describe } from '../metadata/describe.ts';
import type { Cluster } from '../text/cluster.ts';
import { type InstalledFonts, loadTypeface, type Typeface } from '../text/typeface.ts';
import { dropUntrueArchivalClaim } from './archival.ts';
import { type Brand, type Design, drawnTextsOf } from './design.ts';
import { colourOf } from './paint.ts';
import { BUILT_IN, expand, type Facts, namesIn, withoutPlaceholders } from './placeholders.ts';
import { type PageRoles, stampPages } from './stamp.ts';

export { coverFor, paperFor } from './cover.ts';
export type { Brand, Facts };

/** Refuses a bad logo or font, and a template whose own words no font can show. */
export async function prepareBrand(
  design: Design,
  { logo, fonts }: { logo?: Buffer; fonts?: Buffer[] },
  installed?: InstalledFonts,
): Promise<Brand> {
  const typeface = await loadTypeface(fonts, design.language, installed);
  for (const text of drawnTextsOf(design)) typeface.shape(withoutPlaceholders(text));
  return {
    design,
    typeface: remembering(typeface, design),
    colour: colourOf(design.colour),
    logo: logo && prepareImage(logo),
  };
}

const REMEMBERED_LINES = 1000;
const withoutNumbers = (text: string) => text.replace(/[\d \p{Bidi_Control}]/gu, '');

/** Lines such as "Page 2 of 7" recur in every document, and are shaped once. One with a field's value is never kept. */
function remembering(typeface: Typeface, design: Design): Typeface {
  const impersonal = drawnTextsOf(design).filter((text) => namesIn(text).every((name) => BUILT_IN.includes(name)));
  const own = new Set(
    impersonal
      .map(withoutPlaceholders)
      .map(withoutNumbers)
      .filter((text) => /\p{L}/u.test(text)),
  );
  const shaped = new Map<string, Cluster[]>();
  function shape(text: string): Cluster[] {
    const clusters = shaped.get(text) ?? typeface.shape(text);
    if (shaped.size < REMEMBERED_LINES && own.has(withoutNumbers(text))) shaped.set(text, clusters);
    return clusters;
  }
  return { name: typeface.name, shape };
}

export function applyBrand(document: Document, brand: Brand, facts: Facts, pages: PageRoles): void {
  const { header, footer, watermark, title, language } = brand.design;
  if (header || footer || watermark || brand.logo) {
    stampPages(document, brand, facts, pages);
    dropUntrueArchivalClaim(document, brand);
  }
  describe(document, { title: title && expand(title, facts), language, time: facts.time });
}
