import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { globSync } from 'tinyglobby';
import { classify } from '../../core/errors.ts';
import { type Coverage, coverageOf } from '../../core/pdf/text/character-map.ts';
import { fontHaving } from '../../core/pdf/text/fallback.ts';
import { checkTables, countFaces, type FontFile, type Tables, tablesIn } from '../../core/pdf/text/font-file.ts';
import { byPreference, variantFor } from '../../core/pdf/text/preference.ts';
import { scriptOf } from '../../core/pdf/text/scripts.ts';
import { regularAmong, traitsOf } from '../../core/pdf/text/traits.ts';
import type { InstalledFont, InstalledFonts } from '../../core/pdf/text/typeface.ts';
import { usualFontFolders } from './folders.ts';

const COLOUR_TABLES = ['COLR', 'CBDT', 'sbix', 'SVG '];
/** The system's own, and those that draw a box or a blank for every character. */
const NOT_FOR_TEXT = /^\.|last ?resort|blank|notdef/i;

/** The fonts in some folders. Nothing is read until one is wanted, and then only names and character maps. */
export class MachineFonts implements InstalledFonts {
  /** Undefined for the platform's own. */
  readonly folders: string[] | undefined;
  #fonts: InstalledFont[] | undefined;
  readonly #ranked = new Map<string, InstalledFont[]>();

  constructor(folders: string[] | undefined) {
    this.folders = folders;
  }

  *having(letters: string[], language: string | undefined): Iterable<InstalledFont> {
    const [script, variant] = [scriptOf(letters[0] ?? '')?.name ?? 'Symbols', variantFor(language)];
    this.#fonts ??= fontsUnder(this.folders ?? usualFontFolders());
    const ranked = this.#ranked.get(`${script} ${variant}`) ?? byPreference(this.#fonts, script, variant);
    this.#ranked.set(`${script} ${variant}`, ranked);
    for (const font of ranked) if (letters.every((letter) => fontHaving(letter, [font]))) yield font;
  }
}

/** This thread's, in the folders of the setting `fontFolders`. */
export const machineFonts = new MachineFonts(workerData?.fontFolders);

/** By family and then by path, so that the order owes nothing to the filesystem or the locale. */
function fontsUnder(folders: string[]): InstalledFont[] {
  const paths = folders.flatMap((cwd) =>
    globSync('**/*.{ttf,otf,ttc,otc}', { cwd, absolute: true, caseSensitiveMatch: false }).sort(),
  );
  const fonts = regularAmong(paths.flatMap(fontsIn));
  return fonts.sort(({ traits: a }, { traits: b }) => Number(a.family > b.family) - Number(a.family < b.family));
}

function fontsIn(path: string): InstalledFont[] {
  const whole = { read: () => readFileSync(path) };
  function describe(file: FontFile, index: number): InstalledFont | undefined {
    const tables = tablesIn(file, index);
    checkTables(tables);
    const traits = traitsOf(tables.get);
    if (NOT_FOR_TEXT.test(traits.family) || !isDrawable(tables)) return undefined;
    let coverage: Coverage | undefined;
    function has(character: string): boolean {
      coverage ??= coverageOf(withFile(path, (again) => tablesIn(again, index).get('cmap')));
      return coverage.has(character);
    }
    return { traits, file: whole, index, has };
  }
  const faces = withFile(path, (file) =>
    Array.from({ length: countFaces(file) }, (_, index) => unlessUnusable(() => describe(file, index)) ?? []),
  );
  return faces?.flat() ?? [];
}

/** A colour font's outlines are blanks or layers. Our HarfBuzz cannot follow Apple's tables, so letters would not join. */
function isDrawable({ has }: Tables): boolean {
  return !COLOUR_TABLES.some(has) && (has('GSUB') || !has('morx'));
}

function withFile<T>(path: string, use: (file: FontFile) => T): T | undefined {
  return unlessUnusable(() => {
    const fd = openSync(path, 'r');
    function read(offset: number, length: number): Buffer {
      const bytes = Buffer.alloc(length);
      return bytes.subarray(0, readSync(fd, bytes, 0, length, offset));
    }
    try {
      return use({ size: fstatSync(fd).size, read });
    } finally {
      closeSync(fd);
    }
  });
}

/** A font that is damaged, forbidden or unreadable is passed over. A want of descriptors is not the font's fault. */
function unlessUnusable<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (classify(error).errorClass === 'unavailable') throw error;
    return undefined;
  }
}
