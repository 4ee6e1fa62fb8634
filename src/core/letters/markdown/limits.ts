import { JobError } from '../../errors.ts';
import { LARGEST_LETTER, MOST_LETTER_PAGES, tooManyPages } from '../letter.ts';
import { CELL, OPEN, VALUE } from './marks.ts';
import { type Block, type Inline, textOf } from './tree.ts';

const MOST_PIECES = 50_000;
const PIECES = new RegExp(`[*_~\`[<|>\\n@${VALUE}${OPEN}${CELL}]|://`, 'g');
/** A page holds fewer lines than this, and a line of words fewer characters. */
const LINES_A_PAGE = 48;
const CHARACTERS_A_LINE = 110;

export function checkLength(characters: number): void {
  if (characters <= LARGEST_LETTER.markdown) return;
  throw new JobError(
    'limit_exceeded',
    'With its lists and values written out, the letter has more than a million characters. Shorten it, or give a PDF.',
  );
}

/** Counts what parsing and layout pay for by the piece, and refuses too many. */
export function countPieces(markdown: string): number {
  const pieces = markdown.match(PIECES)?.length ?? 0;
  if (pieces <= MOST_PIECES) return pieces;
  throw new JobError(
    'limit_exceeded',
    'With its lists written out, the letter has more than 50,000 lines, cells, values and signs of Markdown. Shorten it, or give a PDF.',
  );
}

/** Refuses what cannot fit in the pages allowed, without laying it out. */
export function checkExtent(blocks: Block[]): void {
  let [pages, lines] = [0, 0];
  for (const block of blocks) {
    if (block.type === 'pagebreak') [pages, lines] = [pages + Math.ceil(lines / LINES_A_PAGE), 0];
    else lines += linesOf(block);
  }
  if (pages + lines / LINES_A_PAGE > MOST_LETTER_PAGES) throw tooManyPages();
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

function linesOf(block: Block): number {
  switch (block.type) {
    case 'paragraph':
    case 'heading':
    case 'code':
      return linesIn(block.content);
    case 'list':
      return sum(block.items.flat().map(linesOf));
    case 'quote':
      return sum(block.blocks.map(linesOf));
    case 'table':
      return sum(block.rows.map((cells) => Math.max(...cells.map(linesIn))));
    default:
      return 1;
  }
}

const linesIn = (content: Inline[]): number =>
  sum(
    textOf(content)
      .split('\n')
      .map(({ length }) => Math.max(1, length / CHARACTERS_A_LINE)),
  );
