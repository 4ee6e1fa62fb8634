import { isRightToLeft } from './direction.ts';
import { LETTER_WITH_MARKS } from './fallback.ts';

type Measure = (text: string) => number;

const UNSPACED = '[\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}、。，！？]';
const NEVER_FIRST = '[ \\p{M}\\p{Pe}\\p{Pf}\\p{Po}ー々]';
/** After spaces, after a hyphen in a word, and around ideographs: the common cases of UAX #14. */
const BREAK = new RegExp(
  `(?<=[ \\t\\u3000\\u200b])(?! )|(?<=\\p{L}-)(?=\\p{L})|(?:(?<=${UNSPACED})|(?<![\\p{Ps}\\p{Pi}])(?=${UNSPACED}))(?!${NEVER_FIRST})`,
  'u',
);

/** Breaks at line ends, then between words, and inside a word only if it is wider than `width`. */
export function wrapText(text: string, width: number, measure: Measure): string[] {
  return text.split(/\r\n|[\n\r\u2028\u2029]/).flatMap((paragraph) => {
    if (measure(paragraph) <= width) return paragraph;
    const pieces = paragraph
      .split(BREAK)
      .flatMap((word) => (measure(word.trimEnd()) <= width ? word : (word.match(LETTER_WITH_MARKS) ?? [])));
    const rightToLeft = isRightToLeft(paragraph);
    return fillLines(pieces, width, measure).map((line) => withDirection(line, rightToLeft));
  });
}

function fillLines(pieces: string[], width: number, measure: Measure): string[] {
  const lines: string[] = [];
  for (let start = 0, end = 0; start < pieces.length; start = end) {
    const line = () => pieces.slice(start, end).join('').trimEnd();
    for (let used = 0; end < pieces.length && used <= width; end++) used += measure(pieces[end] ?? '');
    // The sum is only an estimate: it knows nothing of kerning and joining, and counts the last space.
    while (end > start + 1 && measure(line()) > width) end--;
    end = Math.max(end, start + 1);
    lines.push(line());
  }
  return lines;
}

/** A line that starts with a word of the other direction gets an invisible mark, to keep its paragraph's. */
function withDirection(line: string, rightToLeft: boolean): string {
  if (isRightToLeft(line) === rightToLeft) return line;
  return `${rightToLeft ? '\u200f' : '\u200e'}${line}`;
}
