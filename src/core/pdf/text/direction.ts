import { createRequire } from 'node:module';
import type { Bidi } from 'bidi-js';

/** Right-to-left letters, and the controls that can make other text run that way. */
const MAY_REORDER =
  /[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

let bidi: Bidi | undefined;

export const mayReorder = (text: string): boolean => MAY_REORDER.test(text);

/** Keeps `text` from reordering what is around it (UAX #9 §2.4). Isolates of its own could end this one, and go. */
export const isolated = (text: string): string => `\u2068${text.replace(/[\u2066-\u2069]/g, '')}\u2069`;

function analyse(text: string) {
  if (!mayReorder(text)) return undefined;
  bidi ??= (createRequire(import.meta.url)('bidi-js') as () => Bidi)();
  return bidi.getEmbeddingLevels(text);
}

/** The embedding level (UAX #9) of each UTF-16 unit. An odd one runs from right to left. */
export function levelsOf(text: string): Uint8Array {
  return analyse(text)?.levels ?? new Uint8Array(text.length);
}

export function isRightToLeft(paragraph: string): boolean {
  return analyse(paragraph)?.paragraphs[0]?.level === 1;
}

/** UAX #9, rule L2: from the highest level down, each stretch at that level or above is reversed. */
export function inVisualOrder<Run extends { level: number }>(runs: Run[]): Run[] {
  let ordered = runs;
  for (let level = runs.reduce((highest, run) => Math.max(highest, run.level), 0); level > 0; level--) {
    const stretches: Run[][] = [[]];
    for (const run of ordered) {
      if (run.level >= level) stretches.at(-1)?.push(run);
      else stretches.push([run], []);
    }
    ordered = stretches.flatMap((stretch) => stretch.reverse());
  }
  return ordered;
}
