import { simplified } from '../nearest.ts';
import { isBlank, type Row, TOP_ROWS } from './rows.ts';

export interface Header {
  row: Row;
  /** How many of the wanted columns it names. */
  matches: number;
}

export const filledIn = ({ cells }: Row): number => cells.filter((cell) => !isBlank(cell)).length;

/**
 * The row near the top that names most of the wanted columns. If none names any, it is the first that is about as full
 * as the fullest, since a title has a cell or two.
 */
export function findHeader(rows: Row[], wanted: string[]): Header | undefined {
  const names = new Set(wanted.map(simplified));
  const top = rows.slice(0, TOP_ROWS);
  const fullest = Math.max(...top.map(filledIn));
  const isFull = (row: Row) => Number(2 * filledIn(row) > fullest);
  return top
    .map((row) => ({ row, matches: new Set(row.cells.map(simplified).filter((cell) => names.has(cell))).size }))
    .sort((a, b) => b.matches - a.matches || isFull(b.row) - isFull(a.row))[0];
}
