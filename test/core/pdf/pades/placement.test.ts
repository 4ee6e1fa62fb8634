import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { signatureAppearance } from '../../../../src/core/pdf/brand/appearance.ts';
import { Stream } from '../../../../src/core/pdf/document/document.ts';
import { dict } from '../../../../src/core/pdf/syntax/objects.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { makePdf, page, stream } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { protectedCopy, sharedPki, signPdf } from '../../../support/sign.ts';
import { objections, VALIDATORS } from '../../../support/verdicts.ts';

const test = needing(...VALIDATORS, 'pdftoppm', 'pdftotext');
const started = sharedPki();

/** An empty page, which inherits `geometry`. */
function blank(geometry = {}) {
  const objects = { ...page(), 4: stream({}, '') };
  Object.assign(objects[2], geometry);
  return makePdf({ objects });
}

/** Fills the left half of the box's top half, which no turn or flip leaves in place. */
function drawCorner(document, width, height) {
  const entries = dict({ Subtype: 'Form', BBox: [0, 0, width, height] });
  return document.add(Stream.of(`0 ${height / 2} ${width / 2} ${height / 2} re f`, entries));
}

/** The box around the dark pixels that a reader sees, in points from the bottom left. */
function inkOf(input) {
  const picture = execFileSync('pdftoppm', ['-gray', '-r', '72', '-cropbox', '-'], { input });
  const [width, height] = picture.toString('latin1', 3, 20).split(/\s/).map(Number);
  const dark = [...picture.subarray(-width * height).entries()].filter(([, grey]) => grey < 128);
  if (dark.length === 0) return undefined;
  const [xs, ys] = [dark.map(([at]) => at % width), dark.map(([at]) => height - Math.floor(at / width))];
  return [Math.min(...xs), Math.min(...ys) - 1, Math.max(...xs) + 1, Math.max(...ys)];
}

for (const Rotate of [0, 90, 180, 270]) {
  test(`a visible signature is upright and where asked on a cropped page turned by ${Rotate}`, async () => {
    const visible = { page: 0, box: [20, 30, 120, 70], draw: drawCorner };
    const signed = await signPdf(await started(), blank({ Rotate, CropBox: [40, 25, 280, 185] }), { visible });
    const errors = inkOf(signed).map((edge, side) => Math.abs(edge - [20, 50, 70, 70][side]));
    expect(Math.max(...errors)).toBeLessThanOrEqual(1);
  });
}

test('an invisible signature leaves no mark', async () => {
  expect(inkOf(await signPdf(await started(), blank()))).toBeUndefined();
});

test('two visible signatures on an encrypted file are readable and valid', async () => {
  const [pki, typeface, password] = [await started(), await loadTypeface(), 'secret'];
  const showing = (name, box) => ({
    password,
    visible: {
      page: 0,
      box,
      draw: (document, width, height) => signatureAppearance(document, typeface, { width, height, lines: [name] }),
    },
  });
  const once = await signPdf(pki, protectedCopy(blank(), password), showing('Registrar', [10, 10, 140, 50]));
  const twice = await signPdf(pki, once, showing('Ректор', [150, 10, 290, 50]));
  expect(String(execFileSync('pdftotext', ['-upw', password, '-', '-'], { input: twice }))).toMatch(
    /Registrar\s+Ректор/,
  );
  expect(await objections(twice, { ca: pki.root.file, password, count: 2 })).toEqual([]);
});

test('a box off the page, or on a page that is not there, is refused', async () => {
  const pki = await started();
  const at = (number, box) => signPdf(pki, blank({ Rotate: 90 }), { visible: { page: number, box, draw: drawCorner } });
  await expect(at(0, [150, 10, 250, 50])).rejects.toThrow('not inside page 1, which is 201 by 300 points');
  await expect(at(1, [10, 10, 50, 50])).rejects.toThrow("page 2, but the PDF's page count is 1");
});
