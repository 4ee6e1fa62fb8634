import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { loadConfig } from '../../../src/adapters/config.ts';
import { MachineFonts } from '../../../src/adapters/fonts/machine.ts';
import { coverageOf } from '../../../src/core/pdf/text/character-map.ts';
import { Face } from '../../../src/core/pdf/text/face.ts';
import { tablesOf } from '../../../src/core/pdf/text/font-file.ts';
import { loadTypeface } from '../../../src/core/pdf/text/typeface.ts';
import { scratch } from '../../support/folders.ts';
import { NOTO, NOTO_CJK, needing } from '../../support/programs.ts';

const withNoto = needing(NOTO, NOTO_CJK);
const noto = (name) => readFileSync(`${NOTO}/Noto${name}.ttf`);
function bestOf(machine, text, language = undefined) {
  const [best] = machine.having([...text], language);
  return best?.traits.postScriptName;
}

withNoto('a script gets its regular sans face, and ideographs the forms of the language', () => {
  const machine = new MachineFonts(undefined);
  expect(['محمد', 'สม', 'דנה'].map((text) => bestOf(machine, text))).toEqual(
    ['Arabic', 'Thai', 'Hebrew'].map((script) => `NotoSans${script}-Regular`),
  );
  expect(
    [undefined, 'zh-Hans-HK', 'zh-TW', 'zh-Hant-HK', 'ja', 'ko-KR'].map((tag) => bestOf(machine, '骨', tag)),
  ).toEqual(['sc', 'sc', 'tc', 'hk', 'jp', 'kr'].map((variant) => `NotoSansCJK${variant}-Regular`));
});

withNoto('a font that is damaged or may not be embedded is passed over', () => {
  const at = scratch();
  const forbidden = noto('SansThai-Regular');
  tablesOf(forbidden).get('OS/2').writeUInt16BE(2, 8);
  at.write('a.ttf', forbidden);
  at.write('b.ttf', noto('SansThai-Regular').subarray(0, 2000));
  at.write('c.ttc', 'ttcf');
  at.write('D.TTF', noto('SerifThai-Regular'));
  expect(bestOf(new MachineFonts([at('absent'), at()]), 'สม')).toBe('NotoSerifThai-Regular');
});

withNoto("a word that the template's font has only in part is set in one font", async () => {
  const machine = new MachineFonts(undefined);
  const fontsIn = (typeface, text) =>
    new Set(typeface.shape(text).flatMap(({ parts }) => parts.map(({ outline }) => outline.id.split(':')[0])));
  // This font has the danda, and no Devanagari letter.
  const typeface = await loadTypeface([noto('SerifBengali-Regular')], undefined, machine);
  expect(fontsIn(typeface, 'राम।').size).toBe(1);
  expect(fontsIn(typeface, '।')).not.toEqual(fontsIn(typeface, 'राम।'));
});

test('the machine is not asked until a character is missing, and never for a private one', async () => {
  const having = vi.fn(() => []);
  const typeface = await loadTypeface([], undefined, { having });
  typeface.shape('Zoë Ζωή\u200b Зоя');
  expect(() => typeface.shape('\ue000')).toThrow('(U+E000). Change the text');
  expect(having).not.toHaveBeenCalled();
  expect(() => typeface.shape('学')).toThrow('Install Noto Sans CJK (fonts-noto-cjk in Debian)');
});

withNoto('a character map is read as HarfBuzz reads it', () => {
  for (const bytes of [noto('SansArabic-Regular'), noto('Serif-Regular'), readFileSync(NOTO_CJK)]) {
    const [ours, theirs] = [coverageOf(tablesOf(bytes).get('cmap')), new Face(bytes)];
    const characters = Array.from({ length: 0x21000 }, (_, code) => String.fromCodePoint(code));
    expect(characters.filter((character) => ours.has(character) !== theirs.has(character))).toEqual([]);
  }
});

test('folders in the configuration file are relative to it, and an empty list names none', () => {
  const at = scratch();
  const config = at.write('config.json', '{ "fontFolders": ["fonts"] }');
  expect(loadConfig({ config }, {}).settings.fontFolders).toEqual([at('fonts')]);
  expect(loadConfig({ config }, { CHANCERY_FONT_FOLDERS: '[]' }).settings.fontFolders).toEqual([]);
});
