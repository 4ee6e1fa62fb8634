import { expect, test } from 'vitest';
import { applyBrand } from '../../../../src/core/pdf/brand/brand.ts';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { scratch } from '../../../support/folders.ts';
import { qpdf } from '../../../support/graph.ts';
import { needing } from '../../../support/programs.ts';
import { difference, pageTexts, picture } from '../text/poppler.ts';
import { A4, branded, brandOf, FACTS, LOGO, pages } from './branded.ts';

const seeing = needing('pdftotext', 'pdftoppm');
const DESIGN = { header: { left: 'Northfield', right: '{name}' }, footer: 'Page {page}', watermark: 'Draft' };
const stamped = (options) => branded(DESIGN, pages(options), { logo: LOGO });
const [UPRIGHT, SIDEWAYS] = [
  [40, 70, 635, 912],
  [40, 70, 882, 665],
];
const MediaBox = [-50, -50, 1000, 1000];

// Poppler ignores UserUnit, so a page of double units is drawn at double the resolution.
for (const [kind, onPage, resolution] of [
  ...[90, 270, -90].map((Rotate) => [`rotated by ${Rotate}`, { Rotate, MediaBox: [0, 0, 842, 595] }]),
  ['rotated by 180', { Rotate: 180 }],
  ['with an offset media box', { MediaBox: [-300, 100, 295, 942] }],
  ['with a crop box beyond its media box', { CropBox: [-100, -100, 900, 900] }],
  ...[0, 90, 180, 270].map((Rotate) => [
    `cropped and rotated by ${Rotate}`,
    { Rotate, MediaBox, CropBox: Rotate % 180 ? SIDEWAYS : UPRIGHT },
  ]),
  ['scaled by UserUnit', { UserUnit: 2, MediaBox: [0, 0, 297.5, 421] }, 144],
  ['scaled, cropped and rotated', { UserUnit: 2, Rotate: 90, MediaBox, CropBox: SIDEWAYS.map((at) => at / 2) }, 144],
]) {
  seeing(`a page ${kind} is stamped as a plain one is`, async () => {
    expect(difference(picture(await stamped({ onPage }), resolution), picture(await stamped()))).toBeLessThan(0.3);
  });
}

const FLIP = '1 0 0 -1 0 842 cm';
for (const [kind, content] of Object.entries({
  'flips the y axis and never restores it': FLIP,
  'saves more states than it restores': `${FLIP} q 2 0 0 2 0 0 cm q`,
  'restores more states than it saves': `Q Q ${FLIP}`,
  'leaves a clip, a colour and text settings behind': '0 0 1 1 re W n 1 g BT 3 Tr 9 Tc 50 Tz ET',
  'ends inside text and marked content': `${FLIP} /Span BMC q BT`,
  'ends inside a path': '0 0 595 842 re',
  'ends inside a string': `${FLIP} BT (never closed`,
  'has Q in a string and a comment': `${FLIP} q /Span <</Alt (a\\) Q)>> DP % Q\n`,
  'has Q in an inline image': `${FLIP} q 1 0 0 1 -9 -9 cm BI /W 7 /H 1 /BPC 8 /CS /G ID  EI Q  \nEI`,
})) {
  seeing(`stamps are unmoved by content that ${kind}`, async () => {
    expect(difference(picture(await stamped({ content })), picture(await stamped()))).toBe(0);
  });
}

seeing('the header is at the top, the footer at the bottom and the watermark in the middle', async () => {
  const inkOf = async (design) => picture(await branded(design)).ink();
  expect((await inkOf({ header: 'Top' })).bottom).toBeLessThan(45);
  expect((await inkOf({ footer: 'Bottom' })).top).toBeGreaterThan(A4.height - 45);
  const { left, top, right, bottom } = await inkOf({ watermark: 'DRAFT' });
  expect(Math.hypot(left + right - A4.width, top + bottom - A4.height) / 2).toBeLessThan(30);
});

for (const [width, height] of [
  [595, 842],
  [842, 595],
  [144, 72],
  [200, 1400],
  [1684, 1190],
]) {
  seeing(`long texts stay whole and inside a page of ${width} × ${height}`, async () => {
    const long = (word) => `${word} `.repeat(40);
    const band = { left: long('left'), center: long('centre'), right: long('right') };
    const document = pages({ onPage: { MediaBox: [0, 0, width, height] } });
    await branded({ header: band, footer: band, watermark: long('W') }, document, { logo: LOGO });
    const { left, top, right, bottom } = picture(document).ink();
    expect(Math.min(left, top, width - right, height - bottom)).toBeGreaterThan(1);
    expect(pageTexts(document)[0].match(/left|centre|right/g)).toHaveLength(240);
  });
}

test('everything that is stamped is a pagination artifact', async () => {
  const document = await stamped();
  const content = document.decoded(document.stream(pagesOf(document)[0].dict.get('Contents').at(-1))).toString();
  const artifact = /\/Artifact <<\/Type \/Pagination \/Subtype \/(\w+).*?EMC/gs;
  expect([...content.matchAll(artifact)].map(([, subtype]) => subtype)).toEqual(['Watermark', 'Header', 'Footer']);
  expect(content.replace(artifact, '')).toMatch(/^(\s|[-\d.]|q|Q|cm)*$/);
});

seeing('a document can be branded twice, and keeps its own text', async () => {
  const once = await branded({ header: 'First' }, pages({ content: 'BT /F1 12 Tf 72 400 Td (Body) Tj ET' }));
  expect(pageTexts(await branded({ header: 'Second' }, load(save(once))))).toEqual(['Second First Body']);
});

test('a brand gives the same bytes each time, whatever it drew in between', async () => {
  const brand = await brandOf(DESIGN, { logo: LOGO });
  const bytesFor = (name) => {
    const document = pages({ count: 2 });
    applyBrand(document, brand, { ...FACTS, fields: { name } }, { hasCover: false });
    return save(document);
  };
  const [first, other, again] = ['Zoë', 'Юлия', 'Zoë'].map(bytesFor);
  expect([first.equals(again), first.equals(other)]).toEqual([true, false]);
});

needing('qpdf')('a stamped document is sound', async () => {
  const file = scratch().write('stamped.pdf', save(await stamped({ count: 3, content: `Q ${FLIP} BT (open` })));
  expect(qpdf('--check', file).status).toBe(0);
});
