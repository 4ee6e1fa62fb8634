import type { ErrorClass, Failure } from '../../core/errors.ts';
import { checkReport, outcomeOf, writeReport } from '../run/report-file.ts';
import { REPORT_COLUMNS, rowsNamed } from './columns.ts';
import type { GoodRows, Roster } from './plan.ts';

export interface RowsResult {
  file: string;
  rows?: number[];
  jobId: string | null;
  errorClass: ErrorClass | null;
  reason: string | null;
  replayed: boolean;
  warnings?: string[];
  /** A dry run's result has none. */
  resultSha256?: string | null;
}

/** Ties a run's results to the rows of its roster, if it has one, and writes the report. */
export class RosterResults<Result extends RowsResult> {
  readonly #options: { rows?: unknown; report?: string | undefined };
  readonly #unmade: (failure: Failure, file: string) => Result;
  #roster: Roster | undefined;
  /** Of the rows that make no packet. */
  bad: Result[] = [];

  constructor(
    options: { rows?: unknown; report?: string | undefined },
    unmade: (failure: Failure, file: string) => Result,
  ) {
    this.#options = options;
    this.#unmade = unmade;
  }

  /** Refuses a report that could not be written, before any work is done. */
  begin(roster: Roster | undefined): void {
    const { rows, report } = this.#options;
    this.#roster = roster;
    this.bad = (roster?.entries ?? []).flatMap((entry) =>
      'failure' in entry ? { ...this.#unmade(entry.failure, this.#fileOf(entry)), rows: entry.rows } : [],
    );
    if (report !== undefined) checkReport(report, [rows]);
  }

  describe(entry: GoodRows, result: Result): Result {
    return { ...result, file: this.#fileOf(entry), rows: entry.rows, reason: entry.explain(result) };
  }

  /** Gives all results, in the order of their first rows. */
  async finish(made: Result[]): Promise<Result[]> {
    const { report } = this.#options;
    if (!this.#roster) return made;
    const results = [...made, ...this.bad].sort((a, b) => (a.rows?.[0] ?? 0) - (b.rows?.[0] ?? 0));
    if (report !== undefined)
      await writeReport(report, reportOf(this.#roster, results), this.#roster.table.csv?.separator);
    return results;
  }

  #fileOf({ rows }: { rows: number[] }): string {
    const { rows: sheet } = this.#options;
    return typeof sheet === 'string' ? `${sheet}, ${rowsNamed(rows)}` : rowsNamed(rows);
  }
}

/** It leaves out passwords, and the results in a report that was itself the roster. */
function reportOf({ table, secretColumns }: Roster, results: RowsResult[]): string[][] {
  const byRow = new Map(results.flatMap((result) => result.rows?.map((row) => [row, result] as const) ?? []));
  const width = table.rows.reduce((most, { cells }) => Math.max(most, cells.length), table.header.length);
  const kept = Array.from({ length: width }, (_, column) => column).filter(
    (column) => !secretColumns.includes(column) && !REPORT_COLUMNS.includes(table.header[column] ?? ''),
  );
  const line = (cells: string[], more: string[]) => [...kept.map((column) => cells[column] ?? ''), ...more];
  return [
    line(table.header, REPORT_COLUMNS),
    ...table.rows.map(({ number, cells }) => {
      const result = byRow.get(number) as RowsResult;
      return line(cells, [
        outcomeOf(result, 'signed'),
        result.reason ?? result.warnings?.join(' ') ?? '',
        result.jobId ?? '',
      ]);
    }),
  ];
}
