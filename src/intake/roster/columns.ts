import { JobError, UsageError } from '../../core/errors.ts';
import { simplified } from '../../core/nearest.ts';
import { normalised } from '../../core/pdf/forms/names.ts';
import { type Row, UNCALCULATED } from '../../core/sheets/rows.ts';

/** A fault of some rows, which keeps no other row from its packet. */
export class BadRow extends JobError {
  constructor(reason: string) {
    super('validation_failed', reason);
  }
}

/** What a report adds to a roster. */
export const REPORT_COLUMNS = ['Chancery result', 'Chancery reason', 'Chancery job'];

const MOST_NAMED = 10;

export function rowsNamed(numbers: number[]): string {
  const more = numbers.length > MOST_NAMED ? ` and ${numbers.length - MOST_NAMED} more` : '';
  return `row${numbers.length > 1 ? 's' : ''} ${numbers.slice(0, MOST_NAMED).join(', ')}${more}`;
}

/** Of a field's text. */
export const LONGEST = 10_000;

/** What a spreadsheet shows in place of a value, and what to do about it. */
const NO_VALUES: [RegExp, string][] = [
  [
    /^(#(N\/A|(REF|VALUE|DIV\/0|NUM|NULL|SPILL|CALC|ERROR)!|NAME\?)|Err:\d{3})$/,
    'holds an error. Mend its formula, or a cell that it reads',
  ],
  [/^#{3,}$/, 'shows only # signs. Widen the column or mend the value, and save it again'],
  [new RegExp(`^${UNCALCULATED}$`), 'holds a formula without a result. Open the workbook in Excel, and save it'],
  [
    /^\d([.,]\d+)?E\+[1-9]\d$/,
    'holds a number that has lost its last digits. Format the column as text, and type it again',
  ],
];

/** A roster's header. Names match whatever their case and spacing. */
export class Columns {
  readonly names: string[];
  /** Those that anything has asked for. */
  readonly used = new Set<number>();
  /** Whether anything has asked for the list `rows`. */
  isListed = false;
  readonly #sheet: string;
  readonly #byName = new Map<string, number[]>();

  constructor(header: string[], sheet: string) {
    this.names = header.map((name) => normalised(name).replace(/\s+/g, ' '));
    this.#sheet = sheet;
    for (const [column, name] of this.names.map(simplified).entries()) {
      if (name) this.#byName.set(name, [...(this.#byName.get(name) ?? []), column]);
    }
  }

  find(name: string): number | undefined {
    const [column, twin] = this.#byName.get(simplified(name)) ?? [];
    if (column === undefined) return undefined;
    if (twin !== undefined) {
      throw new UsageError(`${this.#sheet}: columns ${column + 1} and ${twin + 1} are both "${name}". Rename one.`);
    }
    this.used.add(column);
    return column;
  }

  /** Null if it is empty. */
  read({ number, cells }: Row, column: number): string | null {
    const text = normalised(cells[column] ?? '');
    const fault = NO_VALUES.find(([pattern]) => pattern.test(text));
    if (fault) throw new BadRow(`${this.place([number], [column])} ${fault[1]}.`);
    if (text.length > LONGEST) throw new BadRow(`${this.place([number], [column])} has over ${LONGEST} characters.`);
    return text === '' ? null : text;
  }

  /** The value that all of one packet's rows have. */
  readCommon([first, ...others]: Row[], column: number): string | null {
    const value = first ? this.read(first, column) : null;
    const other = others.find((row) => this.read(row, column) !== value);
    if (!other) return value;
    throw new BadRow(
      `Rows ${first?.number} and ${other.number} have the same key, and differ in column "${this.names[column]}". ` +
        'Make them agree, or give them different keys.',
    );
  }

  /** As in `Row 5, column "Fee"`. */
  place(rows: number[], columns: number[]): string {
    const names = [...new Set(columns)].map((column) => `"${this.names[column]}"`);
    return `${rowsNamed(rows).replace('r', 'R')}, column${names.length > 1 ? 's' : ''} ${names.join(' and ')}`;
  }
}
