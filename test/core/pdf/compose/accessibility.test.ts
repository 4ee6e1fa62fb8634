import { expect } from 'vitest';
import { applyBrand, coverFor, prepareBrand } from '../../../../src/core/pdf/brand/brand.ts';
import { merge } from '../../../../src/core/pdf/compose/merge.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { needing } from '../../../support/programs.ts';
import { uaPdf } from '../../../support/rich.ts';
import { brokenRules } from '../../../support/verapdf.ts';
import { merged, part } from './inspect.ts';

async function branded(...files) {
  const words = { header: 'Hill School', footer: 'Page {page} of {pages}', watermark: 'Copy', title: 'Enrolment' };
  const brand = await prepareBrand(
    { ...words, cover: { title: 'Welcome', lines: ['Your papers'] }, language: 'en-GB', shrink: true },
    {},
  );
  const facts = { fields: {}, part: 1, parts: 1, time: new Date(0) };
  const document = merge([coverFor(brand, facts, { width: 595, height: 842 }), ...files.map((bytes) => load(bytes))]);
  applyBrand(document, brand, facts, { hasCover: true });
  return save(document);
}

needing('verapdf')('PDF/UA documents still pass veraPDF when merged, branded or split', async () => {
  const [english, german] = [await uaPdf({ pages: 2 }), await uaPdf({ title: 'Gebühren', language: 'de' })];
  const results = brokenRules({
    input: english,
    merged: merged(english, german),
    branded: await branded(english, german),
    part: part(english, 1),
  });
  expect(results).toEqual({ input: [], merged: [], branded: [], part: [] });
});
