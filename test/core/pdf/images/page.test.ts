import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { pagesOf, viewOf } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { imageDocument } from '../../../../src/core/pdf/images/page.ts';
import { describe } from '../../../../src/core/pdf/metadata/describe.ts';
import { scratch } from '../../../support/folders.ts';
import { qpdf } from '../../../support/graph.ts';
import { needing, PATH } from '../../../support/programs.ts';
import { density, exif, jpeg, png, segment } from './pictures.ts';

const photo = (...extra) => jpeg({ blocks: [[[0], [255]]], extra });
const jfif = (unit, dots) => segment(0xe0, [...Buffer.from('JFIF\0'), 1, 1, unit, 0, dots, 0, dots, 0, 0]);

test.each([
  ['its own size at its density', png({ size: [100, 50], extra: [density(3937)] }), [72, 36]],
  ['its own size in dots an inch', photo(jfif(1, 8)), [144, 72]],
  ['its own size in dots a centimetre', photo(jfif(2, 8)), [57, 28]],
  ['its upright size', photo(jfif(1, 8), exif(6)), [72, 144]],
  ['the shape of its pixels', png({ size: [100, 50], extra: [density(3937, 1968)] }), [72, 72]],
  ['at most A4', png({ size: [10, 20], extra: [density(10)] }), [421, 842]],
  ['A4, sideways if need be, without a density', photo(), [842, 421]],
  ['A4 with a density of zero', photo(jfif(1, 0)), [842, 421]],
  ['a size that viewers accept', png({ size: [1, 1], extra: [density(100_000)] }), [3, 3]],
])('an image’s page has %s', (_, bytes, size) => {
  const document = imageDocument(bytes, 'Alt');
  const { width, height } = viewOf(document, pagesOf(document)[0]);
  expect([width, height].map(Math.round)).toEqual(size);
});

needing('qpdf', 'pdftoppm')('an image’s page is a sound PDF, tagged as a figure with its alt text', () => {
  const document = imageDocument(photo(exif(6)), 'Zoë’s passport');
  describe(document, { title: 'Passport', language: 'en', time: new Date(0) });
  const file = scratch().write('image.pdf', save(document));
  expect(qpdf('--check', file).status).toBe(0);
  expect(spawnSync('pdfinfo', ['-struct', file], { env: { PATH }, encoding: 'utf8' }).stdout).toMatch(
    /Document\s+Figure/,
  );
  expect(qpdf('--json=2', file).stdout).toContain('"/Alt": "u:Zoë’s passport"');
});
