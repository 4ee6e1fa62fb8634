import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { asBuffer } from '../../core/bytes.ts';
import { type Coverage, coverageOf } from '../../core/pdf/text/character-map.ts';
import { chooseFonts, type FindFont, isSeen, LETTER_WITH_MARKS, undrawable } from '../../core/pdf/text/fallback.ts';
import { tablesOf } from '../../core/pdf/text/font-file.ts';
import { scriptOf } from '../../core/pdf/text/scripts.ts';
import { NAME, traitsOf } from '../../core/pdf/text/traits.ts';
import type { InstalledFont } from '../../core/pdf/text/typeface.ts';

/** The fonts of a letter, as Typst takes them. */
export interface FontSet {
  files: Buffer[];
  /** In order of preference. */
  families: string[];
  /** What each of the files has. */
  coverage: Coverage[];
  /** Whether the first family has these faces. */
  hasBold: boolean;
  hasItalic: boolean;
}

const BUILT_IN = ['Regular', 'Bold', 'Italic', 'BoldItalic'].map((face) => `#assets/NotoSans-${face}.ttf`);
const WINDOWS = 3;

/** `given`, and then the built-in font. Files of one family are its faces. */
export function fontSetOf(given: Uint8Array[]): FontSet {
  const builtIn = BUILT_IN.map((name) => readFileSync(createRequire(import.meta.url).resolve(name)));
  const faces = [...given.map(asBuffer), ...builtIn].map(faceOf);
  const first = faces.filter(({ family }) => family === faces[0]?.family);
  return {
    files: faces.map(({ file }) => file),
    // Typst has a list of fonts whose family it knows better than their files do. Those answer to their true name.
    families: [...new Set(faces.flatMap(({ family }) => [aliasOf(family), family]))],
    coverage: faces.map(({ coverage }) => coverage),
    hasBold: first.some(({ weight }) => weight >= 600),
    hasItalic: first.some(({ isItalic }) => isItalic),
  };
}

/** Typst chooses by family among our fonts and the machine's alike. Under a name of its own, ours is the one that is used. */
const aliasOf = (family: string) => `${family} as supplied`;

/** The families of the machine that `text` needs, in order. Throws if no font has one of its characters. */
export function familiesFor(
  text: string,
  { coverage }: Pick<FontSet, 'coverage'>,
  find: FindFont<InstalledFont>,
): string[] {
  // Typst takes the first that has a character, and a font that is wanted for a symbol may have many scripts besides.
  const [forScripts, forSymbols] = [new Set<string>(), new Set<string>()];
  for (const word of new Set(text.split(/\s+/).filter((each) => /[^!-~]/.test(each)))) {
    const letters = word.match(LETTER_WITH_MARKS) ?? [];
    for (const [at, font] of chooseFonts<Coverage | InstalledFont>(letters, coverage, find).entries()) {
      const letter = letters[at] ?? '';
      if (!font && isSeen(letter)) throw undrawable(letter, coverage, find);
      if (!font || !('traits' in font)) continue;
      const families = ['Latin', undefined].includes(scriptOf(letter)?.name) ? forSymbols : forScripts;
      families.add(font.traits.family).add(font.traits.legacyFamily);
    }
  }
  return [...forScripts, ...forSymbols];
}

function faceOf(bytes: Buffer) {
  const tables = tablesOf(bytes);
  const traits = traitsOf(tables.get);
  const names = nameTable([
    [NAME.family, aliasOf(traits.family)],
    [NAME.postScript, traits.postScriptName],
  ]);
  return { ...traits, coverage: coverageOf(tables.get('cmap')), file: withNames(bytes, names) };
}

/** ISO/IEC 14496-22 §5.2.7. */
function nameTable(names: [id: number, name: string][]): Buffer {
  const numbers = [0, names.length, 6 + 12 * names.length];
  let offset = 0;
  for (const [id, name] of names) {
    numbers.push(WINDOWS, 1, 0x409, id, 2 * name.length, offset);
    offset += 2 * name.length;
  }
  return Buffer.from(String.fromCharCode(...numbers) + names.map(([, name]) => name).join(''), 'utf16le').swap16();
}

/** A copy whose first font has `names` for its name table. */
function withNames(bytes: Buffer, names: Buffer): Buffer {
  const file = Buffer.concat([bytes, names]);
  const directory = file.toString('latin1', 0, 4) === 'ttcf' ? file.readUInt32BE(12) : 0;
  for (let index = 0; index < file.readUInt16BE(directory + 4); index++) {
    const record = directory + 12 + 16 * index;
    if (file.toString('latin1', record, record + 4) !== 'name') continue;
    file.writeUInt32BE(bytes.length, record + 8);
    file.writeUInt32BE(names.length, record + 12);
  }
  return file;
}
