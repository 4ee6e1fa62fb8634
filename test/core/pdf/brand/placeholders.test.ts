import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { placeholdersOf } from '../../../../src/core/pdf/brand/design.ts';
import { expandForDisplay } from '../../../../src/core/pdf/brand/placeholders.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { NOTO, needing } from '../../../support/programs.ts';
import { pageTexts, poppler } from '../text/poppler.ts';
import { branded, brandOf, designOf, FACTS, pages } from './branded.ts';

const seeing = needing('pdftotext');
const HEBREW = `${NOTO}/NotoSansHebrew-Regular.ttf`;

seeing('fields, pages, parts and the date are filled in on each page', async () => {
  const design = { header: '{name} {{part {part} of {parts}}}', footer: '{date}: page {page} of {pages}' };
  expect(pageTexts(await branded(design, pages({ count: 2 })))).toEqual([
    'Zoë {part 2 of 3} 2027-01-05: page 1 of 2',
    'Zoë {part 2 of 3} 2027-01-05: page 2 of 2',
  ]);
});

seeing('a field can replace the date, but not the page or the part', async () => {
  const fields = { date: '5 January', page: '9', part: '9' };
  expect(pageTexts(await branded({ footer: '{date} p{page} n{part}' }, pages(), { fields }))).toEqual([
    '5 January p1 n2',
  ]);
});

seeing('a value is text on the page and in the title, whatever it looks like', async () => {
  const name = '{page} $& ) Tj Q \\ </rdf:li> &amp;';
  const document = await branded({ header: '{name}', title: '{name}' }, pages(), { fields: { name } });
  expect(pageTexts(document)).toEqual([name]);
  expect(poppler('pdfinfo', document, '-').toString()).toContain(name);
  expect(poppler('pdfinfo', document, '-meta', '-').toString()).toContain('&lt;/rdf:li&gt; &amp;amp;');
});

needing(HEBREW)('a value does not reorder the text around it', async () => {
  const typeface = await loadTypeface([readFileSync(HEBREW)]);
  const leftToRight = (name) =>
    typeface
      .shape(expandForDisplay('For {name}: {part} of {parts}', { ...FACTS, fields: { name } }))
      .map(({ text }) => text)
      .join('');
  expect(leftToRight('דנה')).toBe('For הנד: 2 of 3');
  expect(leftToRight('\u202eabc')).toBe('For cba: 2 of 3');
  expect(leftToRight('a\u2069\u202eb')).toBe('For ab: 2 of 3');
  expect(leftToRight('\u2067דנה')).toBe('For הנד: 2 of 3');
});

test.each(['student', 'constructor'])('a packet without the field %s is refused', async (name) => {
  await expect(branded({ header: `{${name}}` })).rejects.toThrow(`Add "${name}" to its fields`);
});

test('a character without a glyph is refused by name, in a template and in a value', async () => {
  await expect(brandOf({ cover: { title: 'Papers', lines: ['学'] } })).rejects.toThrow('"学" (U+5B66)');
  await expect(branded({ footer: '{name}' }, pages(), { fields: { name: '山' } })).rejects.toMatchObject({
    errorClass: 'validation_failed',
    message: expect.stringContaining('"山" (U+5C71)'),
  });
});

test('a design lists the fields that it needs, each once', () => {
  const design = {
    header: { left: '{a} {page}' },
    cover: { title: '{b}', lines: ['{a} {{c}}'] },
    title: '{Fee (£)} {date}',
  };
  expect(placeholdersOf(designOf(design))).toEqual(['a', 'b', 'Fee (£)']);
});

test.each([
  [{ header: 'Page {page' }, 'A placeholder is written {name}'],
  [{ footer: { left: '{ name }' } }, 'A placeholder is written {name}'],
  [{ title: '{pages} pages' }, 'only in the header'],
  [{ colour: 'navy' }, 'Expected a colour'],
  [{ language: 'en_GB' }, 'Expected a language tag'],
])('the design %j is refused with advice', (design, advice) => {
  expect(() => designOf(design)).toThrow(advice);
});
