import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { coverFor } from '../../../../src/core/pdf/brand/brand.ts';
import { pagesOf, setPages } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { claimsOf } from '../../../../src/core/pdf/metadata/xmp.ts';
import { dict } from '../../../../src/core/pdf/syntax/objects.ts';
import { load } from '../../../support/document.ts';
import { scratch } from '../../../support/folders.ts';
import { qpdf } from '../../../support/graph.ts';
import { stream } from '../../../support/pdf.ts';
import { NOTO, needing, QUICK_JAVA } from '../../../support/programs.ts';
import { pageTexts, picture, poppler } from '../text/poppler.ts';
import { A4, branded, brandOf, FACTS, LOGO, pages } from './branded.ts';

const seeing = needing('pdftotext', 'pdftoppm');
const ARABIC = `${NOTO}/NotoNaskhArabic-Regular.ttf`;
const cover = { title: 'Enrolment papers', lines: ['For {name}', '', '{date}'] };
const coverOf = async (design, files, size = A4) => coverFor(await brandOf(design, files), FACTS, size);

function followedByBlank(document) {
  const blank = dict({ MediaBox: [0, 0, A4.width, A4.height] });
  setPages(document, [...pagesOf(document), { ref: document.add(blank), dict: blank }]);
  return document;
}

test('a template without a cover gives none', async () => {
  expect(await coverOf({ header: 'Northfield' })).toBeUndefined();
});

seeing('a cover is a heading and a paragraph for each line that has text', async () => {
  const tree = poppler('pdfinfo', await coverOf({ cover }, { logo: LOGO }), '-struct-text', '-').toString();
  expect(tree.match(/^ *\w+|".*"/gm).map((line) => line.trim())).toEqual([
    'Document',
    'H1',
    '"Enrolment papers"',
    'P',
    '"For Zoë"',
    'P',
    '"2027-01-05"',
  ]);
});

seeing('a cover is counted, but has no header or footer', async () => {
  const design = { cover, header: 'Northfield', footer: 'Page {page} of {pages}' };
  const document = await branded(design, followedByBlank(await coverOf(design)), { hasCover: true });
  expect(pageTexts(document)).toEqual(['Enrolment papers For Zoë 2027-01-05', 'Northfield Page 2 of 2']);
});

seeing('a cover’s watermark is clear of the title’s panel', async () => {
  const { top, bottom } = picture(await branded({ watermark: 'Confidential' }, pages(), { hasCover: true })).ink();
  expect(top).toBeGreaterThan(picture(await coverOf({ cover })).ink().bottom);
  expect(bottom).toBeLessThan(A4.height - 20);
});

seeing('a crowded cover on a small page loses no word', async () => {
  const crowded = { title: 'title '.repeat(100), lines: Array(30).fill('line '.repeat(30)) };
  const document = await coverOf({ cover: crowded }, { logo: LOGO }, { width: 420, height: 298 });
  expect(pageTexts(document)[0].match(/title|line/g)).toHaveLength(1000);
});

needing('pdftoppm', ARABIC)('a cover with a right-to-left title starts at the right margin', async () => {
  const document = await coverOf(
    { colour: '#ffffff', cover: { title: 'أوراق التسجيل', lines: ['{name}'] } },
    { fonts: [readFileSync(ARABIC)], logo: LOGO },
  );
  const { left, right } = picture(document).ink();
  expect(left).toBeGreaterThan(A4.width / 2);
  expect(Math.abs(A4.width - 64 - right)).toBeLessThan(2);
});

const claiming = (claims) =>
  stream(
    { Type: '/Metadata', Subtype: '/XML' },
    `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
    xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/" xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/" ${claims}/></rdf:RDF>`,
  );

test.each([
  [2, 'RGB', '2B'],
  [2, 'CMYK', undefined],
  [1, 'RGB', undefined],
])('stamping PDF/A-%i with an %s output intent leaves the claim %s', async (part, space, pdfa) => {
  const objects = {
    10: claiming(`pdfuaid:part="1" pdfaid:part="${part}" pdfaid:conformance="B"`),
    11: stream({ N: space.length }, ''),
  };
  const catalog = { Metadata: '10 0 R', OutputIntents: [{ DestOutputProfile: '11 0 R' }] };
  const document = await branded({ watermark: 'Draft' }, pages({ catalog, objects }));
  expect(claimsOf(document.stream(document.catalog.get('Metadata')).data())).toEqual({ pdfua: '1', pdfa });
});

needing(
  'qpdf',
  'verapdf',
  ARABIC,
)('branded PDF/UA documents are sound and still PDF/UA, with and without a cover', async () => {
  const design = {
    cover,
    header: '{name} مُحَمَّد',
    footer: 'Page {page}',
    watermark: 'Draft',
    title: 'Papers',
    language: 'en',
  };
  const files = { logo: LOGO, fonts: [readFileSync(ARABIC)] };
  const body = load(save(await coverOf({ cover: { title: 'Terms' }, language: 'en-GB' })));
  const joined = followedByBlank(await coverOf(design, files));
  const at = scratch();
  const paths = [
    at.write('plain.pdf', save(await branded(design, body, files))),
    at.write('covered.pdf', save(await branded(design, joined, { ...files, hasCover: true }))),
  ];
  expect(paths.map((path) => qpdf('--check', path).status)).toEqual([0, 0]);
  const { stdout } = spawnSync('verapdf', ['-f', 'ua1', '--format', 'text', '-v', ...paths], {
    env: QUICK_JAVA,
    encoding: 'utf8',
  });
  expect(stdout.trim().split('\n')).toEqual(paths.map((path) => expect.stringContaining(`PASS ${path}`)));
});
