import { format } from 'numfmt';

/** Whose Excel a workbook is shown as: a file does not hold its decimal mark, or the order of its short dates. */
export interface Locales {
  numbers: string;
  dates: string;
}

/** The formats that a workbook names only by a number (ECMA-376 part 1, §18.8.30). */
const BUILT_IN: Record<string, string> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  5: '"$"#,##0_);("$"#,##0)',
  6: '"$"#,##0_);("$"#,##0)',
  7: '"$"#,##0.00_);("$"#,##0.00)',
  8: '"$"#,##0.00_);("$"#,##0.00)',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  32: 'h:mm',
  33: 'h:mm:ss',
  37: '#,##0_);(#,##0)',
  38: '#,##0_);(#,##0)',
  39: '#,##0.00_);(#,##0.00)',
  40: '#,##0.00_);(#,##0.00)',
  41: '#,##0_);(#,##0);"-"',
  42: '"$"#,##0_);"$"(#,##0);"$"-',
  43: '#,##0.00_);(#,##0.00);"-"',
  44: '"$"#,##0.00_);"$"(#,##0.00);"$"-',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  48: '##0.0E+0',
  49: '@',
};
const DATE_AND_TIME = 22;
/** Besides 14, these are the dates of East Asian versions of Excel. */
const isShortDate = (id: number) =>
  id === 14 || id === DATE_AND_TIME || (id >= 27 && id <= 36 && !BUILT_IN[id]) || (id >= 50 && id <= 58);

export interface CellFormat {
  code: string;
  /** Whether it is the short date of whoever opens the workbook. */
  isLocalDate: boolean;
}

export const GENERAL: CellFormat = { code: 'General', isLocalDate: false };

export function formatOf(id: number, custom: string | undefined, { dates }: Locales): CellFormat {
  if (custom !== undefined || !isShortDate(id))
    return { code: custom ?? BUILT_IN[id] ?? GENERAL.code, isLocalDate: false };
  return { code: shortDateOf(dates) + (id === DATE_AND_TIME ? ' h:mm' : ''), isLocalDate: true };
}

/** As a format code, such as `dd"/"mm"/"yyyy`. */
export function shortDateOf(locale: string): string {
  const options = { dateStyle: 'short', calendar: 'gregory', numberingSystem: 'latn', timeZone: 'UTC' } as const;
  const parts = new Intl.DateTimeFormat(locale, options).formatToParts(Date.UTC(2001, 1, 3));
  const codes = parts.map(({ type, value }) => {
    if (type === 'year') return 'yyyy';
    return type === 'day' || type === 'month' ? type.charAt(0).repeat(value.length) : `"${value}"`;
  });
  return codes.join('');
}

/** Excel keeps fifteen digits of what is typed, and makes zeros of the rest. */
const hasAllDigits = (value: number) => Number.isInteger(value) && Math.abs(value) < 1e15;

/** What Excel shows for a cell, in a column that is wide enough. */
export function display(value: number | string, { code }: CellFormat, { numbers }: Locales): string {
  // Excel would show 1.23457E+11, but a whole number of that size is somebody's id or telephone number.
  if (/^general$/i.test(code) && (typeof value === 'string' || hasAllDigits(value))) return String(value);
  if (typeof value === 'string' && !code.includes('@')) return value;
  const shown = format(code, value, { locale: numbers, throws: false, dateErrorNumber: false, nbsp: false });
  return typeof value === 'string' ? shown : shown.trim();
}
