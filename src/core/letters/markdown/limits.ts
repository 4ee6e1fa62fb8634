import { JobError } from '../../errors.ts';
import { LARGEST_LETTER, MOST_LETTER_PAGES, tooManyPages } from '../letter.ts';
import { OPEN, VALUE } from './marks.ts';
import { type Block, type Inline, textOf } from './tree.ts';

const MOST_PIECES = 50_000;
const MOST_COLUMNS = 20;
/** Typst's time for a paragraph can grow with the square of its length. */
const LONGEST_PARAGRAPH = 50_000;
const PIECES = new RegExp(`[*_~\`[<|>@${VALUE}${OPEN}]|://`, 'g');
/** A page holds fewer lines than this, and a line of words fewer characters. */
const LINES_A_PAGE = 48;
const CHARACTERS_A_LINE = 110;

export const DELIMITER_ROW = /^(?=[^|]*\|)(?=[^-]*-)[\s>|:-]+$/;

const exceeded = (reason: string) => new JobError('limit_exceeded', reason);
const tooLong = (what: string) =>
  exceeded(`With its lists written out, the letter has more than ${what}. Shorten it, or give a PDF.`);

export function checkLength(characters: number): void {
  if (characters > LARGEST_LETTER.markdown) throw tooLong('a million characters');
}

function checkParagraph({ length }: string): void {
  if (length > LONGEST_PARAGRAPH) throw exceeded('A paragraph may have 50,000 characters at most. Divide it.');
}

/** Refuses Markdown that would be costly to parse. */
export function checkMarkdown(markdown: string): void {
  let [pieces, columns] = [0, 0];
  for (const line of markdown.split('\n')) {
    checkParagraph(line);
    if (line.trim() === '') columns = 0;
    else if (DELIMITER_ROW.test(line)) columns = Math.max(columns, line.match(/-+/g)?.length ?? 0);
    if (columns > MOST_COLUMNS) throw exceeded(`A table may have ${MOST_COLUMNS} columns at most. Divide it.`);
    // A short row is filled up with cells.
    pieces += 1 + Math.max(columns, line.match(PIECES)?.length ?? 0);
    if (pieces > MOST_PIECES) throw tooLong('50,000 lines, cells, values and signs of Markdown');
  }
}

/** What a letter's layout pays for. An element is a block, a cell, a span or an image. */
export interface Extent {
  characters: number;
  elements: number;
}

/** Refuses what cannot fit in the pages allowed, without laying it out. */
export function measure(blocks: Block[]): Extent {
  const extent = { characters: 0, elements: 0 };
  function count(content: Inline[]): void {
    for (const node of content) {
      if (typeof node === 'string') continue;
      extent.elements++;
      if ('content' in node) count(node.content);
    }
  }
  function linesIn(content: Inline[]): number {
    const text = textOf(content);
    checkParagraph(text);
    count(content);
    extent.elements++;
    extent.characters += text.length;
    return sum(text.split('\n').map(({ length }) => Math.max(1, length / CHARACTERS_A_LINE)));
  }
  function linesOf(block: Block): number {
    if ('content' in block) return linesIn(block.content);
    // An item is a label and a body.
    extent.elements += block.type === 'list' ? 2 * block.items.length : 1;
    if (block.type === 'list') return sum(block.items.flat().map(linesOf));
    if (block.type === 'quote') return sum(block.blocks.map(linesOf));
    if (block.type !== 'table') return 1;
    return sum([block.header ?? [], ...block.rows].map((cells) => Math.max(0, ...cells.map(linesIn))));
  }

  let [pages, lines] = [0, 0];
  for (const block of blocks) {
    if (block.type === 'pagebreak') [pages, lines] = [pages + Math.ceil(lines / LINES_A_PAGE), 0];
    else lines += linesOf(block);
  }
  if (pages + lines / LINES_A_PAGE > MOST_LETTER_PAGES) throw tooManyPages();
  return extent;
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
