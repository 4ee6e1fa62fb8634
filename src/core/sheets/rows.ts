import { JobError } from '../errors.ts';

export const SHEET_LIMITS = {
  bytes: 64 * 2 ** 20,
  inflatedBytes: 128 * 2 ** 20,
  rows: 100_000,
  columns: 1000,
  cells: 2_000_000,
  /** A workbook can show one long text in any number of cells. */
  characters: 64_000_000,
};

/** Stands for a formula whose result the workbook does not hold. */
export const UNCALCULATED = '#UNCALCULATED!';

export interface Row {
  /** As a spreadsheet shows it, from 1. */
  number: number;
  cells: string[];
}

export const isBlank = (cell: string): boolean => cell.trim() === '';

export const pastLimit = (limit: number, of: string): JobError =>
  new JobError('limit_exceeded', `The sheet has more than ${limit.toLocaleString('en')} ${of}. Divide it.`);

/** How far down the header may stand, in rows that are not blank. */
export const TOP_ROWS = 50;

/** Collects the rows that are not blank, without their blank ends, and refuses too many. */
export class Rows {
  readonly all: Row[] = [];
  #cells = 0;

  add(number: number, given: string[]): Row | undefined {
    const cells = given.slice(0, given.findLastIndex((cell) => !isBlank(cell)) + 1);
    if (cells.length === 0) return undefined;
    this.#cells += cells.length;
    if (cells.length > SHEET_LIMITS.columns) throw pastLimit(SHEET_LIMITS.columns, 'columns');
    if (this.#cells > SHEET_LIMITS.cells) throw pastLimit(SHEET_LIMITS.cells, 'cells');
    if (this.all.push({ number, cells }) > SHEET_LIMITS.rows + TOP_ROWS) throw pastLimit(SHEET_LIMITS.rows, 'rows');
    return this.all.at(-1);
  }
}
