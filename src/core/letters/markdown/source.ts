import { invalid } from '../../errors.ts';
import { decodeText } from '../../text.ts';
import { type Placeholder, placeholdersAmong, tokenise } from '../placeholders.ts';
import { checkMarkdown, DELIMITER_ROW } from './limits.ts';
import { CELL, CLOSE, END, GAP, MARKS, OPEN, VALUE } from './marks.ts';

/** A letter's Markdown, with a mark in place of each placeholder, so that Markdown's syntax cannot disturb a name. */
export interface MarkedSource {
  text: string;
  /** By the number in a mark. A section's two marks have the same. */
  names: string[];
  placeholders: Placeholder[];
}

const FRONT_MATTER = /^---\n(?:[a-z][\w-]*:.*\n(?:[ -] .*\n)*)+---\n/;
/** Code is matched only to be passed over. */
const CODE_OR_COMMENT = /^ *```[^`\n]*$[\s\S]*?(?:^ *```|(?![\s\S]))|`[^`\n]*`|<!--([\s\S]*?)(-->|(?![\s\S]))/gm;
/** On a Mac, a space that is typed while the key for # is still held is a no-break space. */
const HARD_SPACE_AFTER_SIGN = /^( *(?:#{1,6}|[-*+>]|\d+[.)]))\u00a0/gm;
const SECTION_ALONE = /^\s*\{[#/][^{}\n]+\}\s*$/;
/** A brace after a backslash, and an image's width as Pandoc writes it, are not placeholders. */
const NOT_PLACEHOLDERS = /\\[\\{}]|(?<=\))\{ ?width=[^{}\n]{1,20}\}/g;
/** Editors put a backslash before punctuation, within a name too. */
const ESCAPED_NAME = /\{[^{}\n]{1,200}\}/g;
const STARTS_WITH_BAR = new RegExp(`^(?:[\\s>]|[${OPEN}${CLOSE}]\\d+${END})*\\|`);

export function markSource(bytes: Buffer): MarkedSource {
  const tokens = tokenise(withPlainBraces(withoutComments(decode(bytes).replace(FRONT_MATTER, ''))));
  const placeholders = placeholdersAmong(tokens);
  const names: string[] = [];
  const open: number[] = [];
  const pieces = tokens.map((token) => {
    if (token.type === 'text') return token.text;
    if (token.type === 'close') return CLOSE + open.pop() + END;
    const number = names.push(token.name) - 1;
    if (token.type === 'open') open.push(number);
    return (token.type === 'open' ? OPEN : VALUE) + number + END;
  });
  const text = pieces.join('');
  checkMarkdown(text);
  return { text: withCellsMarked(text), names, placeholders };
}

function decode(bytes: Buffer): string {
  const notText = (line: number) =>
    invalid(`Line ${line} of the letter is not UTF-8 text. Save it as plain text, in UTF-8.`);
  return decodeText(bytes, notText)
    .replace(/\r\n?/g, '\n')
    .replace(MARKS, '')
    .replace(HARD_SPACE_AFTER_SIGN, '$1 ')
    .normalize('NFC');
}

function withoutComments(text: string): string {
  return text.replace(CODE_OR_COMMENT, (written, comment: string | undefined, end: string) => {
    if (comment === undefined) return written;
    if (!end) throw invalid('A comment is not closed. Write --> at its end.');
    if (/^\s*\\?(page[ _-]?break|new[ _-]?page)\s*$/i.test(comment)) return '\n\\newpage\n';
    return SECTION_ALONE.test(comment) ? comment.trim() : GAP;
  });
}

function withPlainBraces(text: string): string {
  return text
    .replace(NOT_PLACEHOLDERS, (written) => {
      if (written.startsWith('{')) return `{${written}}`;
      return written === '\\\\' ? written : written.charAt(1).repeat(2);
    })
    .replace(ESCAPED_NAME, (written) => written.replace(/\\([#*_[\]|<>~`&])/g, '$1'));
}

/** Tells the bars that part a table's cells from those in a sentence. */
function withCellsMarked(text: string): string {
  let isTable = false;
  const lines = text.split('\n').map((line) => {
    isTable = line.trim() !== '' && (isTable || DELIMITER_ROW.test(line));
    return isTable || STARTS_WITH_BAR.test(line) ? line.replace(/(?<!\\)\|/g, CELL) : line;
  });
  return lines.join('\n');
}
