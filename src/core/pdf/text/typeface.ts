import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { Cluster } from './cluster.ts';
import type { Face } from './face.ts';

export interface Typeface {
  /** The PostScript name of its first font. */
  readonly name: string;
  /** One line's clusters, from left to right. */
  shape(text: string): Cluster[];
}

const BUILT_IN = createRequire(import.meta.url).resolve('#assets/NotoSans-Regular.ttf');

let builtIn: Promise<Face> | undefined;

/**
 * Characters that `font` lacks come from the built-in font. `language` chooses among a font's local forms, such as
 * the Chinese and the Japanese shape of one ideograph.
 */
export async function loadTypeface(font?: Buffer, language?: string): Promise<Typeface> {
  // HarfBuzz compiles its WebAssembly when it is imported, which a thread that sets no text should not wait for.
  const [{ Face }, { shapeLine }] = await Promise.all([import('./face.ts'), import('./shape.ts')]);
  builtIn ??= readFile(BUILT_IN).then((bytes) => new Face(bytes));
  const fallback = await builtIn;
  const faces: [Face, ...Face[]] = font ? [new Face(font), fallback] : [fallback];
  return { name: faces[0].name, shape: (text) => shapeLine(text, faces, language) };
}
