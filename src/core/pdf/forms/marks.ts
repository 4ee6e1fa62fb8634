import { operands } from '../syntax/serialize.ts';
import { circle, type Frame } from './frame.ts';

/** What ZapfDingbats has for the usual marks, in the unit square. They are drawn, since viewers may lack the font. */
const MARKS = new Map([
  ['4', '0.16 0.5 m 0.4 0.2 l 0.86 0.76 l 0.76 0.84 l 0.4 0.4 l 0.26 0.58 l h'],
  ['8', '0.2 0.3 m 0.3 0.2 l 0.8 0.7 l 0.7 0.8 l h 0.7 0.2 m 0.8 0.3 l 0.3 0.8 l 0.2 0.7 l h'],
  ['l', circle(0.5, 0.5, 0.3)],
  ['n', '0.22 0.22 0.56 0.56 re'],
  ['u', '0.5 0.15 m 0.85 0.5 l 0.5 0.85 l 0.15 0.5 l h'],
  ['H', '0.5 0.88 m 0.27 0.17 l 0.87 0.61 l 0.13 0.61 l 0.73 0.17 l h'],
]);

export const [TICK, DOT] = ['4', 'l'];

/** Fills a mark, as large as the frame allows or as `size` says, with `alignment` of the spare width to its left. */
export function markIn({ width, height, inset }: Frame, code: string, alignment = 0.5, size = 0): string | undefined {
  const path = MARKS.get(code);
  const side = Math.min(Math.min(width, height) - 2 * inset, size || Number.POSITIVE_INFINITY);
  const left = inset + (width - 2 * inset - side) * alignment;
  return path && `q ${operands(side, 0, 0, side, left, (height - side) / 2)} cm ${path} f Q\n`;
}
