import * as z from 'zod';

export const DAY = 864e5;
/** In whole days, and never fewer than that many calendar years can have. */
export const years = (count: number): number => Math.ceil(365.25 * count) * DAY;

/** The most days that up to eleven months in a row can have. */
const DAYS_IN_MONTHS = [0, 31, 62, 92, 123, 153, 184, 215, 245, 276, 306, 337];
/** Never fewer days than that many calendar months can have. NaN for part of a month. */
export const months = (count: number): number =>
  years(Math.floor(count / 12)) + (DAYS_IN_MONTHS[count % 12] ?? Number.NaN) * DAY;

type Units = Record<string, number | ((count: number) => number)>;

const DURATIONS = { ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: DAY, w: 7 * DAY, mo: months, y: years };
const WORDS = {
  millisecond: 1,
  second: 1e3,
  minute: 6e4,
  hour: 36e5,
  day: DAY,
  week: 7 * DAY,
  month: months,
  year: years,
};
const PERIODS = {
  ...DURATIONS,
  ...WORDS,
  ...Object.fromEntries(Object.entries(WORDS).map(([word, unit]) => [`${word}s`, unit])),
};
const SIZES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 };

/** A positive amount with a unit. A duration must have one, since a bare number could mean anything. */
function amount(
  units: Units,
  example: string,
  { bare = '', most = Number.MAX_SAFE_INTEGER, ambiguous = [] as string[] },
) {
  const error = `expected an amount such as ${example}`;
  return z.union([z.string(), z.number()], { error }).transform((given, context) => {
    const [, number, written = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(String(given).trim()) ?? [];
    const name = written.toLowerCase();
    const unit = Object.hasOwn(units, name || bare) ? units[name || bare] : undefined;
    const value = typeof unit === 'function' ? unit(Number(number)) : Math.round(Number(number) * (unit ?? Number.NaN));
    const ambiguity = `"${given}" is ambiguous: write "${number}mo" for months, or "${number}min" for minutes`;
    if (ambiguous.includes(written))
      context.addIssue({ code: 'custom', message: ambiguity, params: { isAmbiguous: true } });
    else if (!(value > 0)) context.addIssue(error);
    else if (value > most) context.addIssue('the amount is too large');
    return value;
  });
}

export const duration = (days: number) => amount(DURATIONS, '"30s", "15m" or "24h"', { most: days * DAY });
/** A duration after which something is destroyed, where months must not be taken for minutes. */
const period = (days: number, ambiguous: string[]) =>
  amount(PERIODS, '"12h", "30d", "6mo" or "7y"', { most: days * DAY, ambiguous });
export const policyPeriod = period(366_000, ['m', 'M', 'ms', 'Ms', 'mS', 'MS']);
/** Here `m` is minutes, as in every other setting. */
export const backupLifetime = period(3650, ['M']);
export const size = amount(SIZES, '"512MiB" or "2GB"', { bare: 'b' });
const digits = z.string().regex(/^\d+$/).transform(Number);
export const count = (least: number, most: number) => {
  const error = `expected a whole number from ${least} to ${most}`;
  return z.union([z.number(), digits], { error }).pipe(z.int({ error }).min(least, { error }).max(most, { error }));
};
export const flag = z.union([z.boolean(), z.stringbool()], { error: 'expected true or false' });
export const path = z.string().min(1);
