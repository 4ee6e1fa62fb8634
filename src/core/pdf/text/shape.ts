import { invalid, type JobError } from '../../errors.ts';
import type { Cluster } from './cluster.ts';
import { inVisualOrder, levelsOf } from './direction.ts';
import type { Face, ShapedGlyph } from './face.ts';

/** A stretch of one font, direction and script: what HarfBuzz can shape at once. */
interface Run {
  start: number;
  end: number;
  level: number;
  face: Face;
  script: number | undefined;
}

type Faces = readonly [Face, ...Face[]];

const LETTER_WITH_MARKS = /.[\p{M}\u200c\u200d]*/gsu;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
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
  if (half) throw missingGlyph(half[0], faces[0]);
  return inVisualOrder(runsOf(line, faces)).flatMap(({ start, end, level, face }) => {
    const rightToLeft = level % 2 === 1;
    const groups = byCluster(face.shape(line, { start, end, rightToLeft }, language));
    return groups.flatMap((glyphs, index) => {
      const following = groups[rightToLeft ? index - 1 : index + 1];
      const cluster = clusterOf(line.slice(glyphs[0]?.cluster, following?.[0]?.cluster ?? end), glyphs, face);
      return rightToLeft ? byCharacter(cluster) : cluster;
    });
  });
}

function runsOf(line: string, faces: Faces): Run[] {
  const levels = levelsOf(line);
  const runs: Run[] = [];
  for (const { 0: letter, index: start } of line.matchAll(LETTER_WITH_MARKS)) {
    const [last, end, level] = [runs.at(-1), start + letter.length, levels[start] ?? 0];
    const face = faceFor(letter, faces, last?.face);
    const script = ANY_SCRIPT.test(letter) ? undefined : SCRIPTS.findIndex((pattern) => pattern.test(letter));
    const sameScript = script === undefined || last?.script === undefined || last.script === script;
    if (last?.face === face && last.level === level && sameScript) {
      last.end = end;
      last.script ??= script;
    } else runs.push({ start, end, level, face, script });
  }
  return runs;
}

/** The first font that has the letter and all its marks, composed or not. A space stays in the font before it. */
function faceFor(letter: string, faces: Faces, previous: Face | undefined): Face {
  if (letter === ' ' && previous?.has(letter)) return previous;
  if (faces.length === 1) return faces[0];
  const visible = letter.replace(INVISIBLE, '');
  const having = (form: string) => faces.find((face) => [...form].every((character) => face.has(character)));
  const face = having(visible.normalize('NFC')) ?? having(visible) ?? having(visible.normalize('NFD'));
  return face ?? faces.find((candidate) => candidate.has(visible)) ?? faces[0];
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

function clusterOf(characters: string, glyphs: ShapedGlyph[], face: Face): Cluster {
  if (glyphs.length > MOST_PARTS) {
    throw invalid('A letter in the text has more than 30 marks on it. Remove some.');
  }
  const cluster: Cluster = { text: characters.replace(NOT_TEXT, ''), parts: [], width: 0, advance: 0 };
  for (const { outline, advance, x, y } of glyphs) {
    if (!outline) throw missingGlyph(characters, face);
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

function missingGlyph(characters: string, face: Face): JobError {
  return noGlyphFor([...characters.replace(INVISIBLE, '')].find((one) => !face.has(one)) ?? characters);
}

export function noGlyphFor(character: string): JobError {
  const code = `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
  const named = /[\p{Cc}\p{Cs}]/u.test(character) ? `the character ${code}` : `"${character}" (${code})`;
  return invalid(`The font has no glyph for ${named}. Give the template a font that has it, or change the text.`);
}
