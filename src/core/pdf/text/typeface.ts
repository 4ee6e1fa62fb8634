import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { Coverage } from './character-map.ts';
import type { Cluster } from './cluster.ts';
import type { Face } from './face.ts';
import { checkTables, tablesOf } from './font-file.ts';
import { regularAmong, type Traits, traitsOf } from './traits.ts';

export interface Typeface {
  /** The PostScript name of its first font. */
  readonly name: string;
  /** One line's clusters, from left to right. */
  shape(text: string): Cluster[];
}

export interface InstalledFont extends Coverage {
  traits: Traits;
  /** The faces of a collection have the same one. */
  file: { read(): Buffer };
  index: number;
}

export interface InstalledFonts {
  /** Those that have every one of `letters`, the best first. */
  having(letters: string[], language: string | undefined): Iterable<InstalledFont>;
}

const BUILT_IN = createRequire(import.meta.url).resolve('#assets/NotoSans-Regular.ttf');

let builtIn: Promise<Face> | undefined;

/**
 * Characters that `fonts` lack come from the built-in font, and then from those that are `installed`. `language` chooses
 * among a font's local forms, such as the Chinese and the Japanese shape of one ideograph.
 */
export async function loadTypeface(
  fonts: Buffer[] = [],
  language?: string,
  installed?: InstalledFonts,
): Promise<Typeface> {
  // HarfBuzz compiles its WebAssembly when it is imported, which a thread that sets no text should not wait for.
  const [{ Face, installedFace }, { shapeLine }] = await Promise.all([import('./face.ts'), import('./shape.ts')]);
  builtIn ??= readFile(BUILT_IN).then((bytes) => new Face(bytes));
  const fallback = await builtIn;
  const given = fonts.map((bytes) => {
    const tables = tablesOf(bytes);
    checkTables(tables);
    return { bytes, traits: traitsOf(tables.get) };
  });
  // Only a letter has bold and italic text.
  const [first = fallback, ...others] = [...regularAmong(given).map(({ bytes }) => new Face(bytes)), fallback];
  const own = [first, ...others] as const;
  function find(letters: string[]): Face | undefined {
    for (const font of installed?.having(letters, language) ?? []) {
      const face = installedFace(font);
      if (face) return face;
    }
    return undefined;
  }
  return { name: first.name, shape: (text) => shapeLine(text, { own, find }, language) };
}
