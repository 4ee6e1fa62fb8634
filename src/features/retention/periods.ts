import { DAY, months, years } from '../../core/settings/amounts.ts';

const UNITS = [
  { length: DAY, short: 'd', word: 'day' },
  { length: DAY / 24, short: 'h', word: 'hour' },
  { length: 60_000, short: 'min', word: 'minute' },
  { length: 1000, short: 's', word: 'second' },
];
const MILLISECOND = { length: 1, short: 'ms', word: 'millisecond' };

const unitOf = (period: number) => UNITS.find(({ length }) => period % length === 0) ?? MILLISECOND;

/** How many years or months are exactly this period, if any are. */
function countOf(period: number, lengthOf: (count: number) => number): number | undefined {
  const nearest = Math.round((48 * period) / lengthOf(48));
  return nearest > 0 && period === lengthOf(nearest) ? nearest : undefined;
}

/** As a policy takes it. Null is for ever. */
export function shortPeriod(period: number | null): string {
  if (period === null) return 'forever';
  const [inYears, { length, short }] = [countOf(period, years), unitOf(period)];
  return inYears ? `${inYears}y` : `${period / length}${short}`;
}

const counted = (count: number, word: string) => `${count.toLocaleString('en')} ${word}${count === 1 ? '' : 's'}`;

export function periodInWords(period: number | null): string {
  if (period === null) return 'forever';
  const { length, word } = unitOf(period);
  const exact = counted(period / length, word);
  const [inYears, inMonths] = [countOf(period, years), countOf(period, months)];
  if (inYears) return `${counted(inYears, 'year')} (${exact})`;
  return inMonths ? `${counted(inMonths, 'month')} (${exact})` : exact;
}
