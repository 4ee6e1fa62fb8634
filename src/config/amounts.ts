import * as z from 'zod';

export const DAY = 864e5;
/** In whole days, and never fewer than that many calendar years can have. */
export const years = (count: number): number => Math.ceil(365.25 * count) * DAY;

const DURATIONS = { ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: DAY, w: 7 * DAY };
const SIZES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 };

/** A positive amount with a unit. A duration must have one, since a bare number could mean anything. */
function amount(units: Record<string, number>, example: string, { bare = '', most = Number.MAX_SAFE_INTEGER }) {
  const error = `expected an amount such as ${example}`;
  return z.union([z.string(), z.number()], { error }).transform((given, context) => {
    const [, number, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(given).trim().toLowerCase()) ?? [];
    const isYears = unit === 'y' && units === DURATIONS;
    const value = isYears ? years(Number(number)) : Math.round(Number(number) * (units[unit || bare] ?? Number.NaN));
    if (!(value > 0)) context.addIssue(error);
    else if (value > most) context.addIssue('the amount is too large');
    return value;
  });
}

export const duration = (days: number) => amount(DURATIONS, '"30s", "15m" or "24h"', { most: days * DAY });
export const size = amount(SIZES, '"512MiB" or "2GB"', { bare: 'b' });
const digits = z.string().regex(/^\d+$/).transform(Number);
export const count = (least: number, most: number) => {
  const error = `expected a whole number from ${least} to ${most}`;
  return z.union([z.number(), digits], { error }).pipe(z.int({ error }).min(least, { error }).max(most, { error }));
};
export const flag = z.union([z.boolean(), z.stringbool()], { error: 'expected true or false' });
export const path = z.string().min(1);
