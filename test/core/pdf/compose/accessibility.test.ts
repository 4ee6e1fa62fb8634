import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { expect } from 'vitest';
import { applyBrand, coverFor, prepareBrand } from '../../../../src/core/pdf/brand/brand.ts';
import { merge } from '../../../../src/core/pdf/compose/merge.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { scratch } from '../../../support/folders.ts';
import { needing, QUICK_JAVA } from '../../../support/programs.ts';
import { uaPdf } from '../../../support/rich.ts';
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

/** The rules that each file breaks. One run checks them all, since veraPDF is slow to start. */
function brokenRules(files) {
  const at = scratch();
  const paths = Object.entries(files).map(([name, bytes]) => at.write(`${name}.pdf`, bytes));
  const options = { env: { ...process.env, ...QUICK_JAVA }, encoding: 'utf8' };
  const { report } = JSON.parse(
    spawnSync('verapdf', ['--flavour', 'ua1', '--format', 'json', ...paths], options).stdout,
  );
  return Object.fromEntries(
    report.jobs.map(({ itemDetails, validationResult }) => [
      basename(itemDetails.name, '.pdf'),
      [validationResult].flat()[0].details.ruleSummaries.map(({ clause, description }) => `${clause} ${description}`),
    ]),
  );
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
