import { z } from 'zod';
import { applyBrand, prepareBrand } from '../../../../src/core/pdf/brand/brand.ts';
import { designShape } from '../../../../src/core/pdf/brand/design.ts';
import { load } from '../../../support/document.ts';
import { makePdf, page, stream } from '../../../support/pdf.ts';
import { png } from '../images/pictures.ts';

export const A4 = { width: 595, height: 842 };
export const FACTS = { fields: { name: 'Zoë' }, part: 2, parts: 3, time: new Date('2027-01-05T23:30:00Z') };
/** Dark in its top left corner only, so that it shows which way up it is. */
export const LOGO = png({ size: [24, 24], type: 2, pixel: (x, y) => (x < 12 && y < 12 ? [0, 0, 90] : [200, 200, 0]) });

export const designOf = (json) => z.strictObject(designShape).parse(json);
export const brandOf = (json, files = {}) => prepareBrand(designOf(json), files);

/** A4 pages, which are objects 100 and up and share their content. */
export function pages({ count = 1, content = '', onPage = {}, catalog = {}, objects = {} } = {}) {
  const { 3: model, ...base } = page();
  const numbers = Array.from({ length: count }, (_, at) => 100 + at);
  for (const number of numbers) base[number] = { ...model, MediaBox: [0, 0, A4.width, A4.height], ...onPage };
  Object.assign(base[1], catalog);
  Object.assign(base[2], { Kids: numbers.map((number) => `${number} 0 R`), Count: count });
  return load(makePdf({ objects: { ...base, 4: stream({}, Buffer.from(content, 'latin1')), ...objects } }));
}

export async function branded(json, document = pages(), { fields = FACTS.fields, hasCover = false, ...files } = {}) {
  applyBrand(document, await brandOf(json, files), { ...FACTS, fields }, { hasCover });
  return document;
}
