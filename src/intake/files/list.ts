import { parse } from 'csv-parse/sync';
import leven from 'leven';
import { candidatesIn } from '../../adapters/secrets/sources.ts';
import { readText } from '../../adapters/system/files.ts';
import { orUndefined, UsageError } from '../../core/errors.ts';

export interface ListRow {
  /** A file, folder or glob, relative to the list. */
  file: string;
  passwords: string[];
  id: string | undefined;
  line: number;
}

interface Row {
  cells: string[];
  line: number;
}

const COLUMNS = ['file', 'password', 'id'] as const;

const DELIMITERS = [',', ';', '\t', '|'];

const simplified = (cell: string) => cell.toLowerCase().replace(/[\s_-]/g, '');
const columnOf = (cell: string) => COLUMNS.find((name) => name === simplified(cell).replace(/^filename$/, 'file'));

/** Reads a CSV with the columns `file[,password][,id]`, in any order. No error quotes a cell, which may be a password. */
export function readList(path: string, notice?: (text: string) => void): ListRow[] {
  const mistake = (what: string) => new UsageError(`${path}: ${what}`);
  const text = readText(path, 'the list');
  const header = findHeader(text);
  if (!header) throw mistake('no header row names a "file" column. Start the list with: file,password,id');
  const columns = header.cells.map(columnOf);
  for (const column of COLUMNS) {
    if (columns.indexOf(column) !== columns.lastIndexOf(column)) throw mistake(`two columns are named "${column}".`);
  }
  const misspelt = header.cells.findIndex(
    (cell) => leven(simplified(cell), 'password') <= 2 || /passw|^(pw|pwd|pass)$/i.test(cell.trim()),
  );
  if (misspelt !== -1 && !columns.includes('password')) throw mistake(`name column ${misspelt + 1} "password".`);
  const unread = header.cells.filter((cell) => cell.trim() !== '' && !columnOf(cell));
  if (unread.length > 0) notice?.(`${path}: only file, password and id are read, not ${unread.join(', ')}.`);

  const body = text
    .split(/(?<=\n|\r(?!\n))/)
    .slice(header.line)
    .join('');
  const rows = parseRows(body, header.delimiter, header.line);
  if (!rows) throw mistake('a quotation mark is never closed. Put a cell that holds one in quotes, and double it.');
  return rows
    .filter(({ cells }) => cells.some((cell) => cell.trim() !== ''))
    .map(({ cells, line }) => {
      if (cells.slice(columns.length).some((cell) => cell.trim() !== '')) {
        throw mistake(
          `line ${line} has more cells than the header. Put a cell that holds "${header.delimiter}" in quotes.`,
        );
      }
      const [file = '', password = '', id = ''] = COLUMNS.map((column) => cells[columns.indexOf(column)]);
      if (file.trim() === '') throw mistake(`line ${line} names no file.`);
      const passwords = candidatesIn([password]);
      return { file: file.trim(), passwords, id: id.trim().normalize('NFC') || undefined, line };
    });
}

/** The row near the top, and the separator, that name `file` and the most other columns. A title may stand above. */
function findHeader(text: string): (Row & { delimiter: string }) | undefined {
  const known = ({ cells }: Row) => cells.filter(columnOf).length;
  return text
    .split(/\r\n|\n|\r/, 50)
    .flatMap((line, index) =>
      DELIMITERS.map((delimiter) => ({
        cells: parseRows(line, delimiter, 0)?.[0]?.cells ?? [],
        line: index + 1,
        delimiter,
      })),
    )
    .filter(({ cells }) => cells.map(columnOf).includes('file'))
    .sort((a, b) => known(b) - known(a))[0];
}

function parseRows(text: string, delimiter: string, linesAbove: number): Row[] | undefined {
  const rows: Row[] = [];
  const options = {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    on_record: (cells: string[], { lines }: { lines: number }) => void rows.push({ cells, line: linesAbove + lines }),
  };
  return orUndefined(() => parse(text, options)) && rows;
}
