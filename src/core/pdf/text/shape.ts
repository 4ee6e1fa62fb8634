import { invalid } from '../../errors.ts';
import type { Cluster } from './cluster.ts';
import { inVisualOrder, levelsOf } from './direction.ts';
import type { Face, ShapedGlyph } from './face.ts';
import { chooseFonts, type FindFont, LETTER_WITH_MARKS, undrawable } from './fallback.ts';
import { noGlyphFor } from './scripts.ts';

/** A stretch of one font, direction and script: what HarfBuzz can shape at once. */
interface Run {
  start: number;
  end: number;
  level: number;
  face: Face;
  script: number | undefined;
}

interface Faces {
  own: readonly [Face, ...Face[]];
  find: FindFont<Face>;
}

const NOT_TEXT = /[\p{Bidi_Control}\ufeff\u00ad]/gu;
const ANY_SCRIPT = /^[\p{Script=Common}\p{Script=Inherited}]/u;
const SCRIPTS = ['Latin', 'Greek', 'Cyrillic', 'Arabic', 'Hebrew', 'Han', 'Hangul', 'Thai', 'Devanagari'].map(
  (script) => new RegExp(`^\\p{Script=${script}}`, 'u'),
);
/** UAX #15 §13 allows 30 marks on a letter. Many more would not fit in one glyph. */
const MOST_PARTS = 32;

export function shapeLine(text: string, faces: Faces, language?: string): Cluster[] {
  const line = text.replace(/\r\n|[\t-\r\u0085\u2028\u2029]/g, ' ');
  // HarfBuzz would draw half of a surrogate pair as U+FFFD.
  const half = /\p{Cs}/u.exec(line);
  if (half) throw noGlyphFor(half[0]);
  return inVisualOrder(runsOf(line, faces)).flatMap(({ start, end, level, face }) => {
    const rightToLeft = level % 2 === 1;
    const groups = byCluster(face.shape(line, { start, end, rightToLeft }, language));
    return groups.flatMap((glyphs, index) => {
      const following = groups[rightToLeft ? index - 1 : index + 1];
      const cluster = clusterOf(line.slice(glyphs[0]?.cluster, following?.[0]?.cluster ?? end), glyphs, faces);
      return rightToLeft ? byCharacter(cluster) : cluster;
    });
  });
}

function runsOf(line: string, faces: Faces): Run[] {
  const levels = levelsOf(line);
  const runs: Run[] = [];
  const letters = line.match(LETTER_WITH_MARKS) ?? [];
  const chosen = chooseFonts(letters, faces.own, faces.find);
  for (const [index, letter] of letters.entries()) {
    const last = runs.at(-1);
    const start = last?.end ?? 0;
    const [end, level] = [start + letter.length, levels[start] ?? 0];
    const face = faceFor(letter, chosen[index], faces, last?.face);
    const script = ANY_SCRIPT.test(letter) ? undefined : SCRIPTS.findIndex((pattern) => pattern.test(letter));
    const sameScript = script === undefined || last?.script === undefined || last.script === script;
    if (last?.face === face && last.level === level && sameScript) {
      last.end = end;
      last.script ??= script;
    } else runs.push({ start, end, level, face, script });
  }
  return runs;
}

/** A space stays in the font before it. Where no font has a letter, HarfBuzz may still make do, as with an unusual space. */
function faceFor(letter: string, chosen: Face | undefined, { own }: Faces, previous: Face | undefined): Face {
  if (letter === ' ' && previous?.has(letter)) return previous;
  return chosen ?? own.find((face) => face.has(letter)) ?? own[0];
}

function byCluster(glyphs: ShapedGlyph[]): ShapedGlyph[][] {
  const groups: ShapedGlyph[][] = [];
  for (const glyph of glyphs) {
    const last = groups.at(-1);
    if (last?.[0]?.cluster === glyph.cluster) last.push(glyph);
    else groups.push([glyph]);
  }
  return groups;
}

function clusterOf(characters: string, glyphs: ShapedGlyph[], { own, find }: Faces): Cluster {
  if (glyphs.length > MOST_PARTS) {
    throw invalid('A letter in the text has more than 30 marks on it. Remove some.');
  }
  const cluster: Cluster = { text: characters.replace(NOT_TEXT, ''), parts: [], width: 0, advance: 0 };
  for (const { outline, advance, x, y } of glyphs) {
    if (!outline) throw undrawable(characters, own, find);
    cluster.parts.push({ outline, x: cluster.advance + x, y });
    cluster.advance += advance;
    if (advance !== 0) cluster.width += outline.width;
  }
  return cluster;
}

/**
 * Readers recover right-to-left text by reversing what they find, and disagree on whether to reverse the characters
 * of one glyph too. So each character gets a glyph and a share of the width, and the leftmost has all the ink.
 */
function byCharacter(cluster: Cluster): Cluster[] {
  const characters = [...cluster.text].reverse();
  if (characters.length < 2) return [cluster];
  const share = Math.floor(cluster.advance / characters.length);
  const rest = cluster.advance - share * (characters.length - 1);
  return characters.map((text, index) =>
    index === 0
      ? { text, parts: cluster.parts, width: rest, advance: rest }
      : { text, parts: [], width: share, advance: share },
  );
}
