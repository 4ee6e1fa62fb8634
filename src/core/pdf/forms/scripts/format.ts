import { invalid } from '../../../errors.ts';
import type { Field } from '../fields.ts';
import { plainAmount } from './amounts.ts';
import { DATE_PATTERNS, formatDate, TIME_PATTERNS } from './dates.ts';
import { type Argument, callIn, scriptFor } from './script.ts';

/** A value as its field shows it. */
export interface Display {
  text: string;
  isRed?: boolean;
}

/** One of Acrobat's standard formats. A value that it does not understand is shown and stored as it is. */
interface Format {
  show(value: string): Display | undefined;
  /** The value to store for one that was given, so that a viewer which formats it again shows the same. */
  store?(given: string): string | undefined;
  hasDecimalComma?: boolean;
}

/** Between thousands, and before decimals, by separator style. */
const SEPARATORS = [',.', '.', '.,', ',', "'."].map((marks) => ({ group: marks.slice(0, -1), point: marks.slice(-1) }));
const MOST_DECIMALS = 20;
/** A double holds any number of this many digits. */
const SURE_DIGITS = 15;
/** Postal codes, a telephone number and a social security number, as AFSpecial_Format numbers them. */
const MASKS = [['99999'], ['99999-9999'], ['(999) 999-9999', '999-9999'], ['999-99-9999']];

const FORMATS = new Map<string, (values: Argument[]) => Format | undefined>([
  ['AFNumber_Format', numberFormat],
  ['AFPercent_Format', percentFormat],
  ['AFDate_Format', ([index]) => dateFormat(DATE_PATTERNS[Number(index)] ?? index)],
  ['AFTime_Format', ([index]) => dateFormat(TIME_PATTERNS[Number(index)])],
  ['AFDate_FormatEx', ([pattern]) => dateFormat(pattern)],
  ['AFTime_FormatEx', ([pattern]) => dateFormat(pattern)],
  ['AFSpecial_Format', ([index]) => maskFormat(MASKS[Number(index)])],
]);

function formatOf(field: Field): Format | undefined {
  const script = scriptFor(field, 'F');
  const call = script && callIn(script);
  return call && FORMATS.get(call.name)?.(call.values);
}

export const hasCustomFormat = (field: Field): boolean => scriptFor(field, 'F') !== undefined && !formatOf(field);

export const displayOf = (field: Field, value: string): Display => formatOf(field)?.show(value) ?? { text: value };

export const storedValue = (field: Field, given: string): string => formatOf(field)?.store?.(given) ?? given;

/** What a value counts as in a calculation. Words count as zero. It is NaN where viewers would disagree. */
export function operandOf(field: Field, value: string): number {
  if (!/\d/.test(value)) return 0;
  const number = numberIn(value, formatOf(field)?.hasDecimalComma);
  return number !== undefined && fitsDouble(value, number) ? number : Number.NaN;
}

function fitsDouble(value: string, number: number): boolean {
  return value.length <= SURE_DIGITS || rounded(decimalIn(value), 6) === rounded(String(number), 6);
}

const decimalIn = (value: string) => value.trim().replace(',', '.');

/** Intl takes a string as an exact decimal, so no digit is lost to a double. */
function rounded(decimal: string, places: number): string {
  const format = new Intl.NumberFormat('en-US', { minimumFractionDigits: places, maximumFractionDigits: places });
  return format.format(decimal as Intl.StringNumericLiteral);
}

/** Where a comma stands before decimals, "1.250" may be a thousand times what a program means by it. */
function refuseAmbiguous(given: string, hasDecimalComma: boolean): void {
  if (!hasDecimalComma || !/^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(given.trim())) return;
  throw invalid(
    'It has a decimal comma, so a point before three digits is ambiguous. Leave the point out, or write a comma for decimals.',
  );
}

/** Viewers read a comma as a decimal point, which the writer of "1,250" may not have meant. */
function numberIn(value: string, hasDecimalComma = false): number | undefined {
  const text = value.trim();
  if (!hasDecimalComma && /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return undefined;
  const number = /^[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(',', '.')) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

function digitsOf(decimal: string, decimals: Argument, style: Argument) {
  const { group = ',', point = '.' } = SEPARATORS[Number(style)] ?? {};
  const places = Math.min(Math.max(Math.trunc(Number(decimals)) || 0, 0), MOST_DECIMALS);
  const plain = rounded(decimal.replace(/^[+-]/, ''), places);
  return {
    digits: plain.replace(/[,.]/g, (mark) => (mark === ',' ? group : point)),
    isNegative: decimal.startsWith('-') && /[1-9]/.test(plain),
  };
}

/** A negative number has a minus (style 0), is red (1), stands in parentheses (2), or both of those (3). */
function numberFormat([decimals = 2, style = 0, negative = 0, , currency = '', isBefore = true]: Argument[]): Format {
  const { group = ',', point = '.' } = SEPARATORS[Number(style)] ?? {};
  const hasDecimalComma = point === ',';
  const grouped = new RegExp(`^-?[1-9]\\d{0,2}([${group}]\\d{3})+([${point}]\\d+)?$`);
  return {
    hasDecimalComma,
    show(value) {
      if (numberIn(value, hasDecimalComma) === undefined) return undefined;
      const { digits, isNegative } = digitsOf(decimalIn(value), decimals, style);
      const text = isBefore ? `${currency}${digits}` : `${digits}${currency}`;
      if (!isNegative) return { text };
      const signed = [`-${text}`, text][Number(negative)] ?? `(${text})`;
      return { text: signed, isRed: Number(negative) % 2 === 1 };
    },
    store(given) {
      refuseAmbiguous(given, hasDecimalComma);
      if (numberIn(given, hasDecimalComma) !== undefined) return given.replace(',', '.');
      const bare = given.replace(String(currency).trim(), '').trim();
      const plain = grouped.test(bare) ? bare.replaceAll(group, '') : bare;
      if (numberIn(plain, hasDecimalComma) !== undefined) return plain.replace(',', '.');
      return plainAmount(given, { currency: String(currency).trim(), group });
    },
  };
}

function percentFormat([decimals = 2, style = 0, isBefore = false]: Argument[]): Format {
  const hasDecimalComma = SEPARATORS[Number(style)]?.point === ',';
  function shifted(value: string, places: number): string {
    const [digits, exponent = 0] = decimalIn(value).split(/e/i);
    return `${digits}e${Number(exponent) + places}`;
  }
  return {
    hasDecimalComma,
    show(value) {
      if (numberIn(value, hasDecimalComma) === undefined) return undefined;
      const { digits, isNegative } = digitsOf(shifted(value, 2), decimals, style);
      return { text: `${isNegative ? '-' : ''}${isBefore ? `%${digits}` : `${digits}%`}` };
    },
    store(given) {
      const bare = given.slice(0, -1);
      if (!given.endsWith('%') || numberIn(bare, hasDecimalComma) === undefined) return undefined;
      refuseAmbiguous(bare, hasDecimalComma);
      const fraction = shifted(bare, -2);
      return fitsDouble(fraction, Number(fraction)) ? String(Number(fraction)) : undefined;
    },
  };
}

function dateFormat(pattern: Argument | undefined): Format | undefined {
  if (typeof pattern !== 'string') return undefined;
  const shown = (value: string) => formatDate(pattern, value) ?? value;
  return {
    show: (value) => ({ text: shown(value) }),
    // Some patterns do not read back as the same day, as when they drop the century.
    store: (given) => (shown(shown(given)) === shown(given) ? shown(given) : undefined),
  };
}

function maskFormat(masks: string[] | undefined): Format | undefined {
  if (!masks) return undefined;
  return {
    show(value) {
      const digits = [...value.replace(/[\s().-]/g, '')];
      const mask = masks.find((candidate) => candidate.replace(/\D/g, '').length === digits.length);
      return mask && /^\d+$/.test(digits.join(''))
        ? { text: mask.replace(/9/g, () => digits.shift() ?? '') }
        : undefined;
    },
  };
}
