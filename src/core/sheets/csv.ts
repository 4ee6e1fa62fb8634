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

/** The rows, by the separator that gives the best header. `width` counts the header's empty cells too. */
export function readCsv(bytes: Buffer, wanted: string[]): { rows: Row[]; separator: string; width: number } {
  const text = decodeText(bytes, (line) =>
    unreadable(`Line ${line} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").`),
  );
  const tries = SEPARATORS.map((separator) => {
    const top = new Rows();
    const widths = new Map<number, number>();
    orUndefined(() =>
      eachRecord(text.slice(0, TOP_CHARACTERS), separator, (number, cells) => {
        if (top.all.length === TOP_ROWS) throw new RangeError();
        widths.set(number, cells.length);
        top.add(number, cells);
      }),
    );
    const header = findHeader(top.all, wanted);
    const [matches, filled] = header ? [header.matches, filledIn(header.row)] : [0, 0];
    return { separator, matches, filled, width: widths.get(header?.row.number ?? 0) ?? 0 };
  });
  const { separator, width } = tries.sort(
    (a, b) => b.matches - a.matches || b.filled - a.filled,
  )[0] as (typeof tries)[0];

  const rows = new Rows();
  let last = 0;
  try {
    eachRecord(text, separator, (number, cells) => {
      last = number;
      rows.add(number, cells);
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The parser's error quotes the text, which may be a password. So it is not even the cause.
    throw unreadable(
      error.code === 'CSV_MAX_RECORD_SIZE'
        ? `Row ${last + 1} is longer than 1 MiB. Check that its quotation marks are closed.`
        : `In row ${last + 1}, a quotation mark is never closed. Put a cell that holds one in quotes, and double it.`,
    );
  }
  return { rows: rows.all, separator, width };
}

function eachRecord(text: string, delimiter: string, take: (number: number, cells: string[]) => void): void {
  let count = 0;
  parse(text, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    max_record_size: LONGEST_ROW,
    on_record: (cells: string[], { empty_lines }) => void take(++count + empty_lines, cells),
  });
}
