import type { Document } from '../document/document.ts';
import { prepareImage } from '../images/image.ts';
import { describe } from '../metadata/describe.ts';
import { loadTypeface } from '../text/typeface.ts';
import { dropUntrueArchivalClaim } from './archival.ts';
import { type Design, drawnTextsOf } from './design.ts';
import type { Brand } from './kit.ts';
import { colourOf } from './paint.ts';
import { expand, type Facts, withoutPlaceholders } from './placeholders.ts';
import { stampPages } from './stamp.ts';

export { coverFor } from './cover.ts';
export type { Brand, Facts };

/** Refuses a bad logo or font, and a template whose own words the font cannot show. */
export async function prepareBrand(design: Design, { logo, font }: { logo?: Buffer; font?: Buffer }): Promise<Brand> {
  const typeface = await loadTypeface(font, design.language);
  for (const text of drawnTextsOf(design)) typeface.shape(withoutPlaceholders(text));
  return { design, typeface, colour: colourOf(design.colour), logo: logo && prepareImage(logo) };
}

/** With `hasCover`, the first page is counted but gets no header or footer. */
export function applyBrand(document: Document, brand: Brand, facts: Facts, { hasCover }: { hasCover: boolean }): void {
  const { header, footer, watermark, title, language } = brand.design;
  if (header || footer || watermark || brand.logo) {
    stampPages(document, brand, facts, hasCover);
    dropUntrueArchivalClaim(document, brand);
  }
  describe(document, { title: title && expand(title, facts), language, time: facts.time });
}
