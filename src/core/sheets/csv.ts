import { CsvError, parse } from 'csv-parse/sync';
import { JobError, orUndefined } from '../errors.ts';
import { decodeText } from '../text.ts';
import { filledIn, findHeader } from './header.ts';
import { type Row, Rows, TOP_ROWS } from './rows.ts';

const SEPARATORS = [',', ';', '\t', '|'];
/** Enough for the rows above any header. */
const TOP_CHARACTERS = 2 ** 18;
const LONGEST_ROW = 2 ** 20;

const unreadable = (reason: string) => new JobError('unreadable', reason);

const unclosed = (row: number) =>
  unreadable(`In row ${row}, a quotation mark is never closed. Put a cell that holds one in quotes, and double it.`);

export interface CsvFacts {
  separator: string;
  /** The numbers of the rows that have a separator too many, so that their cells stand in the wrong columns. */
  wideRows: number[];
}

export function readCsv(bytes: Buffer, wanted: string[]): CsvFacts & { rows: Row[] } {
  const text = decodeText(bytes, (line) =>
    unreadable(`Line ${line} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").`),
  );
  const separator = findSeparator(text, wanted);
  const rows = new Rows();
  const widths = new Map<Row, number>();
  let last = 0;
  try {
    eachRecord(text, separator, (number, cells) => {
      last = number;
      const row = rows.add(number, cells);
      if (row) widths.set(row, cells.length);
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The parser's error quotes the text, which may be a password. So it is not even the cause.
    if (error.code !== 'CSV_MAX_RECORD_SIZE') throw unclosed(last + 1);
    throw unreadable(`Row ${last + 1} is longer than 1 MiB. Check that its quotation marks are closed.`);
  }
  const header = findHeader(rows.all, wanted)?.row;
  return { rows: rows.all, separator, wideRows: header ? wideRowsBelow(header, widths) : [] };
}

/** The one that gives the best header. */
function findSeparator(text: string, wanted: string[]): string {
  const tries = SEPARATORS.map((separator) => {
    const top = new Rows();
    orUndefined(() =>
      eachRecord(text.slice(0, TOP_CHARACTERS), separator, (number, cells) => {
        if (top.all.length === TOP_ROWS) throw new RangeError();
        top.add(number, cells);
      }),
    );
    const header = findHeader(top.all, wanted);
    return { separator, matches: header?.matches ?? 0, filled: header ? filledIn(header.row) : 0 };
  });
  return tries.sort((a, b) => b.matches - a.matches || b.filled - a.filled)[0]?.separator ?? ',';
}

/** `widths` count empty cells too. Some programs end every row but the header with a separator, which does no harm. */
function wideRowsBelow(header: Row, widths: Map<Row, number>): number[] {
  const below = [...widths].filter(([{ number }]) => number > header.number);
  const columns = widths.get(header) ?? 0;
  const [usual = 0] = below
    .map(([, width]) => width)
    .sort((a, b) => a - b)
    .slice((below.length - 1) >> 1);
  return below
    .filter(([{ cells }, width]) => cells.length > columns || width > Math.max(columns, usual))
    .map(([{ number }]) => number);
}

function eachRecord(text: string, delimiter: string, take: (number: number, cells: string[]) => void): void {
  const syntax = { delimiter, record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true };
  let count = 0;
  parse(text, {
    ...syntax,
    relax_quotes: true,
    skip_empty_lines: true,
    max_record_size: LONGEST_ROW,
    raw: true,
    on_record(given, { empty_lines }) {
      // The library's types do not know what `raw` makes of a record.
      const { record: cells, raw } = given as unknown as { record: string[]; raw: string };
      // A stray mark within a line is text. One that runs on to another row's would give this row that one's cells.
      if (cells.some((cell) => cell.startsWith('"') && /[\r\n]/.test(cell))) parse(raw, syntax);
      take(++count + empty_lines, cells);
      return null;
    },
  });
}
