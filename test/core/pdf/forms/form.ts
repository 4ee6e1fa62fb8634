import { execFileSync } from 'node:child_process';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { fieldsOf } from '../../../../src/core/pdf/forms/fields.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { load } from '../../../support/document.ts';
import { makePdf, page, stream, text } from '../../../support/pdf.ts';
import { PATH } from '../../../support/programs.ts';

export const typeface = await loadTypeface();
export const [MULTILINE, PASSWORD, RADIO, COMBO, EDIT, COMB] = [13, 14, 16, 18, 19, 25].map((bit) => 2 ** (bit - 1));

export const widget = (entries) => ({
  Type: '/Annot',
  Subtype: '/Widget',
  F: 4,
  Rect: [50, 100, 250, 120],
  ...entries,
});
export const field = (name, FT, entries) => widget({ T: text(name), FT: `/${FT}`, ...entries });

/** An appearance that is black in its lower left quarter. */
export const quarter = (entries) => stream({ BBox: [10, 10, 30, 30], ...entries }, '10 10 10 10 re f');

/** A page of 300 × 200 points. Of `objects`, numbered from 10, fields go into the form and widgets onto the page. */
export function form(objects, { catalog = {}, acroForm = {}, onPage = {}, content = '' } = {}) {
  const refs = (test) =>
    Object.keys(objects)
      .filter((at) => test(objects[at]))
      .map((at) => `${at} 0 R`);
  const base = { ...page(), 4: stream({}, content) };
  const AcroForm = { Fields: refs(({ T, Parent }) => T && !Parent), DA: text('/Helv 10 Tf 0 g'), ...acroForm };
  Object.assign(base[1], { AcroForm }, catalog);
  Object.assign(base[3], { MediaBox: [0, 0, 300, 200], Annots: refs(({ Subtype }) => Subtype === '/Widget') }, onPage);
  return load(makePdf({ objects: { ...base, ...objects } }));
}

export const savedFields = (document) =>
  Object.fromEntries(fieldsOf(load(save(document))).map((each) => [each.name, each]));

/** The words that poppler finds, with their boxes, in points from the bottom left. */
export function wordsOf(document) {
  const html = execFileSync('pdftotext', ['-bbox', '-', '-'], {
    input: save(document),
    env: { PATH },
    encoding: 'utf8',
  });
  return [...html.matchAll(/xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</g)].map(
    ([, left, top, right, bottom, word]) => ({
      word,
      left: +left,
      right: +right,
      top: 200 - top,
      bottom: 200 - bottom,
    }),
  );
}

export const shownText = (document) =>
  wordsOf(document)
    .map(({ word }) => word)
    .join(' ');
