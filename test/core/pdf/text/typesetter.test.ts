import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Document, Stream } from '../../../../src/core/pdf/document/document.ts';
import { setPages } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { dict } from '../../../../src/core/pdf/syntax/objects.ts';
import { loadTypeface } from '../../../../src/core/pdf/text/typeface.ts';
import { Typesetter } from '../../../../src/core/pdf/text/typesetter.ts';
import { NOTO, NOTO_CJK, needing } from '../../../support/programs.ts';
import { difference, pageTexts, picture, poppler } from './poppler.ts';

const BUILT_IN = readFileSync(new URL('../../../../assets/NotoSans-Regular.ttf', import.meta.url));
const [ARABIC, HEBREW] = [`${NOTO}/NotoNaskhArabic-Regular.ttf`, `${NOTO}/NotoSansHebrew-Regular.ttf`];
const latin = await loadTypeface();
const seeing = needing('pdftotext', 'pdftoppm');
const typefaceAt = (path, language) => loadTypeface([readFileSync(path)], language);
const leftToRight = (typeface, text) =>
  typeface
    .shape(text)
    .map((cluster) => cluster.text)
    .join('');
const reversed = (text) => [...text].reverse().join('');
const outlines = (typeface, text) => typeface.shape(text).map(({ parts }) => parts.map(({ outline }) => outline.steps));

function pageOf(content, resources, document = new Document()) {
  const page = dict({ MediaBox: [0, 0, 900, 100], Resources: resources, Contents: document.add(Stream.of(content)) });
  setPages(document, [{ ref: document.add(page), dict: page }]);
  return document;
}

/** One line, whose baseline starts 20 points from the left and 60 from the top. */
function set(text, typeface = latin, size = 24) {
  const document = new Document();
  const typesetter = new Typesetter(document, typeface);
  const line = typesetter.line(text, size);
  typesetter.finish();
  return { line, document: pageOf(`1 0 0 1 20 40 cm ${line.content}`, dict({ Font: typesetter.fonts }), document) };
}

for (const [kind, text] of Object.entries({
  Latin: 'Zoë Øster, Łódź, Nguyễn, İpek: 5 €',
  Greek: 'Ελένη Παπαδοπούλου',
  Cyrillic: 'Юлия Щербакова, Ґанна',
  'ligatures and kerning': 'official waffle AVATAR',
  'combining marks': 'Zoe\u0308 x\u0323\u0301',
  'PDF syntax': ') Tj ET Q \\ <00> ] /F1 % endstream',
})) {
  seeing(`text with ${kind} is extracted as it was given`, () => {
    expect(pageTexts(set(text).document)).toEqual([text]);
  });
}

for (const [script, font, text] of [
  ['Japanese, Chinese and Korean', NOTO_CJK, '入学手続き書類 学生注册 김민준 𠮷田'],
  ['Arabic', ARABIC, 'السلام على مُحَمَّد عبد الله'],
  ['Hebrew', HEBREW, 'שָׁלוֹם בית ספר'],
]) {
  needing('pdftotext', font)(`${script} text in a given font is extracted in reading order`, async () => {
    expect(pageTexts(set(text, await typefaceAt(font)).document)).toEqual([text]);
  });
}

seeing('glyphs look as poppler draws them from the original font', () => {
  const document = new Document();
  const FontFile2 = document.add(new Stream(new Map(), BUILT_IN));
  const FontDescriptor = dict({ Type: 'FontDescriptor', FontName: 'Noto', Flags: 32, FontFile2 });
  const F = dict({ Type: 'Font', Subtype: 'TrueType', BaseFont: 'Noto', Encoding: 'WinAnsiEncoding', FontDescriptor });
  pageOf('BT /F 48 Tf 20 40 Td (\xe5) Tj ET', dict({ Font: dict({ F }) }), document);
  expect(difference(picture(set('å', latin, 48).document), picture(document))).toBeLessThan(0.05);
  expect(difference(picture(set('ä', latin, 48).document), picture(document))).toBeGreaterThan(0.3);
});

seeing('a line’s ink lies within its measures', () => {
  const { line, document } = set('Ångström Ẫ jumpy AVATAR', latin, 36);
  const { left, top, right, bottom } = picture(document).ink();
  expect(left).toBeGreaterThanOrEqual(19);
  expect(Math.abs(right - 20 - line.width)).toBeLessThan(2);
  expect(top).toBeGreaterThanOrEqual(Math.floor(60 - line.ascent));
  expect(bottom).toBeLessThanOrEqual(Math.ceil(60 + line.descent));
});

needing('pdftotext', NOTO_CJK)('only the glyphs that were used are embedded', async () => {
  const { document } = set('山田太郎', await typefaceAt(NOTO_CJK));
  expect(poppler('pdffonts', document, '-').toString()).toMatch(/^[A-Z]{6}\+NotoSansCJK.* yes yes yes/m);
  expect(save(document).length).toBeLessThan(4000);
});

needing('pdftotext', NOTO_CJK)('hundreds of different characters all keep their meaning', async () => {
  const text = String.fromCharCode(...Array.from({ length: 300 }, (_, at) => 0x4e00 + at));
  expect(pageTexts(set(text, await typefaceAt(NOTO_CJK), 2).document)).toEqual([text]);
});

needing(NOTO_CJK)('the language chooses the shape of an ideograph', async () => {
  const [japanese, chinese] = [await typefaceAt(NOTO_CJK, 'ja'), await typefaceAt(NOTO_CJK, 'zh-Hans')];
  expect(outlines(japanese, '直')).not.toEqual(outlines(chinese, '直'));
});

needing(ARABIC)('Arabic letters take their final, medial and initial forms', async () => {
  const typeface = await typefaceAt(ARABIC);
  const presentationForms = ['\ufeca', '\ufecc', '\ufecb'].flatMap((form) => outlines(typeface, form));
  expect(outlines(typeface, 'ععع')).toEqual(presentationForms);
});

needing(HEBREW)(
  'numbers and Latin words keep their order in a right-to-left line, and brackets are mirrored',
  async () => {
    const typeface = await typefaceAt(HEBREW);
    expect(leftToRight(typeface, 'כיתה 12 Grade A סוף')).toBe(`${reversed('סוף')} Grade A 12 ${reversed('כיתה')}`);
    expect(leftToRight(typeface, 'Name: דנה כהן.')).toBe(`Name: ${reversed('דנה כהן')}.`);
    expect(outlines(typeface, 'א (ב)')[0]).toEqual(outlines(typeface, '(')[0]);
  },
);

test.each([
  ['Yamada 山田', '"山" (U+5C71)'],
  ['Well done 🎓', '"🎓" (U+1F393)'],
  ['Bell\x07', 'the character U+0007'],
  ['Half \ud83c', 'the character U+D83C'],
])('a character of %j that has no glyph is refused by name', (text, named) => {
  expect(() => latin.shape(text)).toThrow(
    expect.objectContaining({
      errorClass: 'validation_failed',
      message: expect.stringContaining(`no glyph for ${named}`),
    }),
  );
});

needing(HEBREW)('a character that neither font has is refused by name', async () => {
  const typeface = await typefaceAt(HEBREW);
  expect(() => typeface.shape('Dana דנה 山')).toThrow('"山" (U+5C71)');
});

test('line ends and tabs become spaces, and invisible characters need no glyph', () => {
  expect(leftToRight(latin, 'a\r\nb\tc\u00add\ufeff')).toBe('a b cd');
});

test('a letter under a heap of marks is refused', () => {
  expect(() => latin.shape(`a${'\u0301'.repeat(50)}`)).toThrow('more than 30 marks');
});

function restricted() {
  const font = Buffer.from(BUILT_IN);
  font.writeUInt16BE(2, font.readUInt32BE(font.indexOf('OS/2') + 8) + 8);
  return font;
}

test.each([
  ['is not a TrueType or OpenType file', Buffer.from('%PDF-1.7')],
  ['is a compressed web font', Buffer.from('wOF2\0\x01\0\0')],
  ['is cut short', BUILT_IN.subarray(0, 20_000)],
  ['forbid embedding', restricted()],
])('a font that cannot be used is refused: %s', async (reason, font) => {
  await expect(loadTypeface([font])).rejects.toThrow(reason);
});
