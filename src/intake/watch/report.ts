import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { statIfThere } from '../../adapters/system/files.ts';
import { type Clock, isoTime } from '../../core/clock.ts';
import { codeOf, orUndefined, UsageError } from '../../core/errors.ts';
import { writeCsv } from '../../core/sheets/write.ts';
import type { Skipped } from '../files/types.ts';
import type { JobResult } from '../run/options.ts';
import { sealReport } from '../seal-report.ts';

const read = (path: string): string[][] =>
  statIfThere(path) ? parse(readFileSync(path), { bom: true, relax_column_count: true }) : [];

/** What makes two lines the same news. A cell that could be a formula is written after an apostrophe. */
function newsOf(header: string[], cells: string[]): string {
  const [result = '', job] = ['result', 'job'].map((name) => cells[header.lastIndexOf(name)]);
  return JSON.stringify([cells[0]?.replace(/^'/, ''), result.replace(/ before$/, ''), job]);
}

/** A watch's `--report`, which grows by a line for each result. A restart does not repeat the lines that it finds. */
export class GrowingReport {
  readonly #path: string;
  readonly #clock: Clock;
  readonly #earlier: Set<string>;
  #header: string[];
  /** The lines that could not be written yet, as while Excel has the file open on a share. */
  #owed: { names: string[]; cells: string[] }[] = [];

  constructor(path: string, clock: Clock) {
    if (/\.xlsx$/i.test(path)) throw new UsageError('A watch adds lines to its --report, so name a .csv file.');
    const [header = [], ...lines] = orUndefined(() => read(path)) ?? [['']];
    if (header.length > 0 && !(header[0] === 'file' && header.includes('job')))
      throw new UsageError(`--report: ${path} holds something else than a report. Name another file.`);
    this.#path = path;
    this.#clock = clock;
    this.#header = header;
    this.#earlier = new Set(lines.map((cells) => newsOf(header, cells)));
  }

  add(line: JobResult | Skipped): void {
    const [names = [], cells = []] = 'jobId' in line ? sealReport([line], []) : sealReport([], [line]);
    if (this.#earlier.has(newsOf(names, cells))) return;
    this.#owed.push({ names: [...names, 'time'], cells: [...cells, isoTime(this.#clock.now())] });
  }

  flush(): void {
    if (this.#owed.length === 0) return;
    try {
      const header = this.#owed.reduce((all, { names }) => widened(all, names), this.#header);
      if (header.length > this.#header.length || !statIfThere(this.#path)?.size) this.#rewrite(header);
      const lines = this.#owed.map(({ names, cells }) => arranged(header, names, cells));
      appendFileSync(this.#path, writeCsv(lines).replace(/^\ufeff/, ''));
      this.#owed = [];
    } catch (error) {
      throw new UsageError(`--report: cannot write ${this.#path} (${codeOf(error)}).`, { cause: error });
    }
  }

  /** For a list's new column, or a report that has been moved away. */
  #rewrite(header: string[]): void {
    const [names = [], ...lines] = read(this.#path);
    const tempFile = join(dirname(this.#path), `.chancery-${basename(this.#path)}.tmp`);
    writeFileSync(tempFile, writeCsv([header, ...lines.map((cells) => arranged(header, names, cells))]), {
      mode: 0o600,
    });
    renameSync(tempFile, this.#path);
    this.#header = header;
  }
}

/** A list's column may have the name of one of ours, so a column is known by its name and how often that follows. */
const keysOf = (names: string[]) =>
  names.map((name, at) => `${names.slice(at + 1).filter((later) => later === name).length} ${name}`);

/** New columns go after `file` and `id`, where a list's belong. */
function widened(header: string[], names: string[]): string[] {
  if (header.length === 0) return names;
  const known = new Set(keysOf(header));
  const keys = keysOf(names);
  return header.toSpliced(2, 0, ...names.filter((_, at) => !known.has(keys[at] ?? '')));
}

function arranged(header: string[], names: string[], cells: string[]): string[] {
  const keys = keysOf(names);
  return keysOf(header).map((key) => cells[keys.indexOf(key)] ?? '');
}
