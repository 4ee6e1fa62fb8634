import type { SheetOutline } from '../../core/api/outline.ts';
import { isOutage, JobError, orUndefined, UsageError } from '../../core/errors.ts';
import type { Locales } from '../../core/sheets/display.ts';
import type { Table } from '../../core/sheets/table.ts';
import type { Context } from '../../engine/context.ts';
import { Columns, REPORT_COLUMNS, rowsNamed } from './columns.ts';
import type { Pattern } from './pattern.ts';

export interface SheetOptions {
  /** Of a workbook, by its name or its number. */
  sheet?: string | undefined;
  /** Whose Excel shows a workbook's numbers and short dates, such as `en-GB`. */
  locale?: string | undefined;
}

export interface Sheet extends SheetOptions {
  /** Names it in messages. */
  name: string;
  bytes: Uint8Array;
}

const DEFAULT_LOCALE = 'en-US';
const LONGEST_EXAMPLE = 80;

function checkLocale(locale: string | undefined): void {
  if (locale !== undefined && !isKnown(locale))
    throw new UsageError(`"${locale}" is no locale. Give one such as en-GB.`);
}

const refuse = (subject: string) => (error: unknown) => {
  if (!(error instanceof JobError) || isOutage(error)) throw error;
  throw new UsageError(`${subject}: ${error.message}`, { cause: error });
};

/** A roster's sheets and columns, before there is a packet. `wanted` helps to tell the header from a title. */
export async function outlineSheet(
  { pool }: Context,
  { name, bytes, sheet, locale }: Sheet,
  wanted: string[],
  signal: AbortSignal,
): Promise<SheetOutline> {
  checkLocale(locale);
  const locales = { numbers: locale ?? DEFAULT_LOCALE, dates: locale ?? DEFAULT_LOCALE };
  const table = await pool
    .run('readTable', { bytes, wanted, sheet, takeFirst: true, locales }, { signal })
    .catch(refuse(name));
  const { header, rows, workbook } = asBeforeReport(table);
  const columns = new Columns(header, name).names.flatMap((column, at) =>
    column ? { name: column, example: rows[0]?.cells[at]?.trim().slice(0, LONGEST_EXAMPLE) ?? '' } : [],
  );
  return { sheets: [], sheet: null, ...workbook, columns, rows: rows.length };
}

/** Without a locale, short dates follow the template's language, since those who get the letters read them so. */
export async function readSheet(
  context: Context,
  {
    sheet: { name, bytes, sheet, locale },
    pattern,
    tenant,
    signal,
  }: { sheet: Sheet; pattern: Pattern; tenant: string; signal: AbortSignal },
): Promise<{ table: Table; locales: Locales }> {
  const { pool, templates } = context;
  checkLocale(locale);
  const template = pattern.template && (await templates.find(tenant, pattern.template).catch(refuse(pattern.where)));
  const language = template ? (await templates.look(template.digest)).design.language : undefined;
  const locales = {
    numbers: locale ?? DEFAULT_LOCALE,
    dates: locale ?? (language && isKnown(language) ? language : DEFAULT_LOCALE),
  };
  const table = await pool
    .run('readTable', { bytes, wanted: pattern.names, sheet, locales }, { signal })
    .catch(refuse(name));
  return { table: asBeforeReport(table), locales };
}

/** A report can be mended and run as the roster. A CSV has an apostrophe before each cell that might be a formula. */
function asBeforeReport(table: Table): Table {
  if (!table.csv || !REPORT_COLUMNS.every((name) => table.header.includes(name))) return table;
  const plain = (cells: string[]) => cells.map((cell) => cell.replace(/^'(?=[-+=@\t\r\uff0b\uff0d\uff1d\uff20])/, ''));
  const rows = table.rows.map(({ number, cells }) => ({ number, cells: plain(cells) }));
  return { ...table, header: plain(table.header), rows };
}

const isKnown = (locale: string) => Boolean(orUndefined(() => Intl.DateTimeFormat.supportedLocalesOf(locale).length));

/** What the sheet's owner may not expect of how it was read. */
export function noticesOn(
  { hiddenRows, localDates, mergedColumns }: Table,
  columns: Columns,
  { name, locale }: Sheet,
  { dates }: Locales,
): string[] {
  const notices: string[] = [];
  if (hiddenRows.length > 0)
    notices.push(`${name}: Hidden rows count too: ${rowsNamed(hiddenRows)}. To leave one out, delete it.`);
  for (const column of mergedColumns.filter((each) => columns.used.has(each))) {
    notices.push(
      `${name}: Column "${columns.names[column]}" has cells that are merged across rows, and only the first row ` +
        'gets the value. Unmerge them, and fill in each row.',
    );
  }
  const example = new Intl.DateTimeFormat(dates, { timeZone: 'UTC' }).format(Date.UTC(2031, 11, 24));
  for (const column of locale === undefined ? localDates.filter((each) => columns.used.has(each)) : []) {
    notices.push(
      `${name}: Excel shows the dates of column "${columns.names[column]}" differently in each country. ` +
        `They are written as in ${dates}, such as ${example}. For another way, give a locale.`,
    );
  }
  return notices;
}
