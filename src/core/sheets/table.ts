import { asBuffer } from '../bytes.ts';
import { JobError } from '../errors.ts';
import { simplified } from '../nearest.ts';
import { quoted } from '../pdf/loss.ts';
import { isCompoundFile, isZip } from '../zip.ts';
import { type CsvFacts, readCsv } from './csv.ts';
import type { Locales } from './display.ts';
import { findHeader } from './header.ts';
import { pastLimit, type Row, SHEET_LIMITS, TOP_ROWS } from './rows.ts';
import type { Worksheet } from './xlsx.ts';

export interface TableRequest {
  /** A CSV or an .xlsx file, told apart by content. */
  bytes: Uint8Array;
  /** The columns that the caller expects. They tell the header from a title, and one sheet from another. */
  wanted: string[];
  sheet?: string | undefined;
  /** Of several sheets that fit alike, read the first. Without it, that is a mistake. */
  takeFirst?: boolean;
  locales: Locales;
}

/** A sheet's cells as they are displayed. */
export interface Table {
  header: string[];
  /** Those below the header that are not blank. */
  rows: Row[];
  csv?: CsvFacts;
  /** The names of a workbook's visible sheets, and of the one that was read. */
  workbook?: { sheets: string[]; sheet: string };
  /** The numbers of the rows that are hidden or filtered out. They are among `rows`, as they would be in a CSV. */
  hiddenRows: number[];
  /** The columns that hold dates in the format of whoever opens the workbook. */
  localDates: number[];
  /** The columns that have cells merged across rows. Only the first such row has the value, as in a CSV. */
  mergedColumns: number[];
}

const unreadable = (reason: string) => new JobError('unreadable', reason);

export async function readTable({ bytes: given, wanted, sheet, takeFirst, locales }: TableRequest): Promise<Table> {
  const bytes = asBuffer(given);
  if (isCompoundFile(bytes)) throw unreadable('It is an .xls file, or has a password. Save it as .xlsx without one.');
  if (!isZip(bytes)) {
    if (sheet !== undefined) throw unreadable('It is a CSV, which has no sheets to choose from.');
    const { rows, ...csv } = readCsv(bytes, wanted);
    return { ...belowHeader(rows, wanted), csv, hiddenRows: [], localDates: [], mergedColumns: [] };
  }
  const sheets = await (await import('./xlsx.ts')).openWorkbook(bytes, locales);
  const chosen = sheet === undefined ? await guessSheet(sheets, wanted, takeFirst) : namedSheet(sheets, sheet);
  const { rows, hiddenRows, localDates, merged } = await chosen.read();
  const table = belowHeader(rows, wanted);
  const isBelowHeader = (number: number) => number >= (table.rows[0]?.number ?? 0);
  const mergedColumns = [...merged].flatMap(([column, row]) => (isBelowHeader(row) ? column : []));
  const workbook = { sheets: sheets.flatMap(({ name, isHidden }) => (isHidden ? [] : name)), sheet: chosen.name };
  return { ...table, workbook, hiddenRows: hiddenRows.filter(isBelowHeader), localDates, mergedColumns };
}

/** A header that is repeated further down, as on each printed page, is no row. */
function belowHeader(all: Row[], wanted: string[]): Pick<Table, 'header' | 'rows'> {
  const header = findHeader(all, wanted)?.row;
  if (!header) throw unreadable('It is empty.');
  const isHeader = ({ cells }: Row) => header.cells.every((cell, index) => cell.trim() === cells[index]?.trim());
  const rows = all.filter((row) => row.number > header.number && !isHeader(row));
  if (rows.length > SHEET_LIMITS.rows) throw pastLimit(SHEET_LIMITS.rows, 'rows');
  return { header: header.cells, rows };
}

const namesOf = (sheets: Worksheet[]) => quoted(sheets.map(({ name }) => name));

function namedSheet(sheets: Worksheet[], wanted: string): Worksheet {
  const found =
    sheets.find(({ name }) => name === wanted) ??
    sheets.find(({ name }) => simplified(name) === simplified(wanted)) ??
    (/^\d+$/.test(wanted) ? sheets[Number(wanted) - 1] : undefined);
  if (found) return found;
  throw unreadable(`It has no sheet "${wanted}". Choose among ${namesOf(sheets)}.`);
}

/** The only visible sheet, or the only one that has the wanted columns. */
async function guessSheet(all: Worksheet[], wanted: string[], takeFirst = false): Promise<Worksheet> {
  const visible = all.filter(({ isHidden }) => !isHidden);
  const matches: number[] = [];
  for (const sheet of visible) {
    matches.push(visible.length === 1 ? 0 : (findHeader((await sheet.read(TOP_ROWS)).rows, wanted)?.matches ?? -1));
  }
  const most = Math.max(0, ...matches);
  const [best, ...equal] = visible.filter((_, index) => matches[index] === most);
  if (!best) throw unreadable('It is empty.');
  if (equal.length > 0 && !takeFirst)
    throw unreadable(`It has the sheets ${namesOf([best, ...equal])}. Say which sheet to read.`);
  return best;
}
