export const STATUS = { ok: 0, failed: 1, usage: 2, incident: 3 };

/** A file's name may hold line ends and escape sequences, which must not act on the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** A result, on standard output. */
export function print(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function printJson(value: unknown, indent?: number): void {
  process.stdout.write(`${JSON.stringify(value, null, indent)}\n`);
}

/** Prints `value` as JSON with --json, and otherwise the lines that describe it. */
export function printResult({ json }: { json?: boolean }, value: unknown, ...lines: string[]): void {
  if (json) printJson(value);
  else for (const line of lines) print(line);
}

export function printTable(rows: string[][]): void {
  const widthOf = (column: number) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    print(cells.join('  ').trimEnd());
  }
}

/** Prints a table's header, and gives the function that prints a row. */
export async function startCsv(columns: string[]): Promise<(row: object) => void> {
  const { stringify } = await import('csv-stringify/sync');
  // Excel needs the byte order mark to read UTF-8.
  process.stdout.write(stringify([columns], { bom: true }));
  return (row) => process.stdout.write(stringify([row], { columns, escape_formulas: true }));
}

/** Progress or advice, on standard error. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
