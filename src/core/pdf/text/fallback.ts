import type { JobError } from '../../errors.ts';
import type { Coverage } from './character-map.ts';
import { noGlyphFor, type Script, scriptOf } from './scripts.ts';

/** The best of the machine's fonts that has every one of `letters`. */
export type FindFont<Font> = (letters: string[]) => Font | undefined;

export const LETTER_WITH_MARKS = /.[\p{M}\u200c\u200d]*/gsu;
/** These need no glyph. */
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\s]/gu;
const IGNORABLE = /\p{Default_Ignorable_Code_Point}/gu;
/** A private character means something else in each font that has it. */
const MEANINGLESS = /[\p{Cc}\p{Co}\p{Cs}]/u;

/** The first font that has the letter and all its marks, composed or not. */
export function fontHaving<Font extends Coverage>(letter: string, fonts: readonly Font[]): Font | undefined {
  if (letter.length === 1 && letter < '\x7f') return fonts.find((font) => font.has(letter));
  const visible = letter.replace(IGNORABLE, '');
  const having = (form: string) => fonts.find((font) => [...form].every((character) => font.has(character)));
  return having(visible.normalize('NFC')) ?? having(visible) ?? having(visible.normalize('NFD'));
}

/**
 * A font for each letter, if any has it: the first of `own` that does, or else the machine's. A word that needs the
 * machine's is set wholly in one of them if it can be, so that its letters match and join.
 */
export function chooseFonts<Font extends Coverage>(
  letters: string[],
  own: readonly Font[],
  find: FindFont<Font>,
): (Font | undefined)[] {
  const fonts = letters.map((letter) => fontHaving(letter, own));
  const lacks = (at: number) => !fonts[at] && isSeen(letters[at] ?? '') && !MEANINGLESS.test(letters[at] ?? '');
  if (!letters.some((_, at) => lacks(at))) return fonts;
  for (const word of wordsAmong(letters).filter((places) => places.some(lacks))) {
    const whole = find(word.map((at) => letters[at] ?? ''));
    for (const at of whole ? word : word.filter(lacks)) fonts[at] = whole ?? find([letters[at] ?? '']);
  }
  return fonts;
}

export const isSeen = (letter: string): boolean => letter.replace(UNSEEN, '') !== '';

/** Names the character of `letter` that no font has, or else the mark that none has together with it. */
export function undrawable<Font extends Coverage>(
  letter: string,
  own: readonly Font[],
  find: FindFont<Font>,
): JobError {
  const characters = [...letter.replace(IGNORABLE, '')];
  const missing = characters.find((character) => !chooseFonts([character], own, find)[0]);
  return noGlyphFor(missing ?? characters.at(-1) ?? letter);
}

/** The places of the letters of each run of one script. A character of no script is a word by itself. */
function wordsAmong(letters: string[]): number[][] {
  const words: number[][] = [];
  let script: Script | undefined;
  for (const [at, letter] of letters.entries()) {
    if (script?.pattern.test(letter)) words.at(-1)?.push(at);
    else {
      words.push([at]);
      script = scriptOf(letter);
    }
  }
  return words;
}
