import { expect, test } from 'vitest';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { stream, text } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { difference, picture } from '../text/poppler.ts';
import { branded, LOGO, pages } from './branded.ts';

const seeing = needing('pdftoppm');
const DESIGN = { header: 'Northfield\nAcademy', footer: 'Page {page}' };
const BLACK = (grey) => grey === 0;
const SQUARE = '100 600 80 50 re f';
const Rect = [100, 600, 180, 650];
const CROPPED = { MediaBox: [0, 0, 800, 1000], CropBox: [40, 70, 635, 912] };
const near = (numbers) => numbers.map((number) => expect.closeTo(number, -0.5));

/** Where the black of an upright A4 page is, as a PDF rectangle. */
function blackIn(document) {
  const { left, top, right, bottom } = picture(document).ink(BLACK);
  return [left, 842 - bottom, right, 842 - top];
}

for (const Rotate of [0, 90, 180, 270]) {
  const onPage = { ...CROPPED, Rotate };

  seeing(`nothing covers a full page rotated by ${Rotate}, and what was cropped stays hidden`, async () => {
    const blank = picture(await branded(DESIGN, pages({ onPage }), { logo: LOGO }));
    const full = picture(await branded(DESIGN, pages({ onPage, content: '0 0 800 1000 re f' }), { logo: LOGO }));
    const { left, top, right, bottom } = full.ink(BLACK);
    const under = blank.pixels.subarray(top * blank.width, bottom * blank.width);
    expect(under.every((grey) => grey === 255)).toBe(true);
    expect((right - left) / (bottom - top)).toBeCloseTo(full.width / full.height, 1.8);
    expect((bottom - top) / full.height).toBeGreaterThan(0.8);
    expect(Math.abs(left + right - full.width)).toBeLessThanOrEqual(1);
  });

  seeing(`a widget moves with the content of a page rotated by ${Rotate}`, async () => {
    const objects = {
      10: { Subtype: '/Widget', FT: '/Btn', Ff: 65536, T: text('go'), Rect, AP: { N: '11 0 R' } },
      11: stream({ BBox: [0, 0, 80, 50] }, '0 0 80 50 re f'),
    };
    const widget = await branded(DESIGN, pages({ onPage: { ...onPage, Annots: ['10 0 R'] }, objects }));
    const content = await branded(DESIGN, pages({ onPage, content: SQUARE }));
    expect(Object.values(picture(widget).ink(BLACK))).toEqual(near(Object.values(picture(content).ink(BLACK))));
  });
}

seeing('links, outlines and named destinations follow the content, each once', async () => {
  const to = (...place) => ['100 0 R', ...place];
  const objects = {
    10: {
      Subtype: '/Link',
      Rect,
      QuadPoints: [100, 650, 180, 650, 100, 600, 180, 600],
      Border: [0, 0, 0],
      Dest: '11 0 R',
    },
    11: to('/XYZ', 100, 650, 2),
    12: { Title: text('Terms'), A: { S: '/GoTo', D: to('/FitR', ...Rect) }, Next: '13 0 R' },
    13: { Title: text('Again'), Dest: '11 0 R' },
    14: { Names: [text('a'), to('/FitH', 650), text('b'), to('/XYZ', null, 650, null)] },
  };
  const catalog = { Outlines: { First: '12 0 R', Last: '13 0 R' }, Names: { Dests: '14 0 R' } };
  const document = await branded(
    DESIGN,
    pages({ count: 2, content: SQUARE, onPage: { Annots: ['10 0 R'] }, catalog, objects }),
  );
  const [left, bottom, right, top] = near(blackIn(document));
  const object = (number) => document.get({ number });
  expect(blackIn(document)).not.toEqual(near(Rect));
  expect(object(10).get('Rect')).toEqual([left, bottom, right, top]);
  expect(object(10).get('QuadPoints')).toEqual([left, top, right, top, left, bottom, right, bottom]);
  expect(object(11).slice(2)).toEqual([left, top, 2]);
  expect(object(12).get('A').get('D').slice(2)).toEqual([left, bottom, right, top]);
  const [, first, , second] = object(14).get('Names');
  expect([first.slice(2), second.slice(2)]).toEqual([[top], [null, top, null]]);
});

seeing('a pattern moves with the content', async () => {
  const black = { FunctionType: 2, Domain: [0, 1], C0: [0], C1: [0], N: 1 };
  const Shading = { ShadingType: 2, ColorSpace: '/DeviceGray', Coords: [100, 0, 180, 0], Function: black };
  const onPage = { Resources: { Pattern: { P: { PatternType: 2, Shading } } } };
  const patterned = await branded(DESIGN, pages({ onPage, content: '/Pattern cs /P scn 0 600 595 50 re f' }));
  expect(blackIn(patterned)).toEqual(near(blackIn(await branded(DESIGN, pages({ content: SQUARE })))));
});

test('an annotation off the page is not brought into view', async () => {
  const off = [100, 845, 180, 870];
  const document = await branded(DESIGN, pages({ onPage: { Annots: [{ Subtype: '/Square', Rect: off }] } }));
  expect(pagesOf(document)[0].dict.get('Annots')[0].get('Rect')).toEqual(off);
});

seeing('without shrink, content and links stay where they were', async () => {
  const onPage = { Annots: [{ Subtype: '/Link', Rect, Border: [0, 0, 0] }] };
  const document = await branded({ ...DESIGN, shrink: false }, pages({ onPage, content: SQUARE }));
  expect([blackIn(document), pagesOf(document)[0].dict.get('Annots')[0].get('Rect')]).toEqual([Rect, Rect]);
});

seeing('a template that draws nothing leaves the page as it looks', async () => {
  const document = await branded({ title: 'Papers', header: '{name}' }, pages({ content: SQUARE }), {
    fields: { name: '' },
  });
  expect(difference(picture(document), picture(pages({ content: SQUARE })))).toBe(0);
});
