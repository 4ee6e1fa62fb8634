const SPANS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;
const SIZES = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const count = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 1 });
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** In at most `units` neighbouring units: "3 h 12 min". */
export function span(seconds: number, units = 2): string {
  const first = SPANS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return seconds > 0 ? `${Math.round(1000 * seconds)} ms` : '0 s';
  const parts = SPANS.slice(first, first + units).map(([unit, size], index) => {
    const larger = SPANS[first + index - 1]?.[1] ?? Number.POSITIVE_INFINITY;
    return { unit, amount: Math.floor((seconds % larger) / size) };
  });
  return parts.flatMap(({ unit, amount }) => (amount > 0 ? `${count(amount)} ${unit}` : [])).join(' ');
}

export const secondsBetween = (from: string, to: string): number => (Date.parse(to) - Date.parse(from)) / 1000;

export function bytes(value: number): string {
  const power = Math.min(SIZES.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${count(value / 1024 ** power)} ${SIZES[power]}`;
}

const PHRASES = new Map([
  ['internal', 'Internal error'],
  ['not_pdf', 'Not a PDF'],
  ['malformed_pdf', 'Malformed PDF'],
  ['received', 'Downloaded in full'],
  ['send_deferred', 'Send failed, to be retried'],
]);

/** "wrong_password" becomes "Wrong password". */
export const words = (code: string): string =>
  PHRASES.get(code) ?? code.charAt(0).toUpperCase() + code.slice(1).replaceAll('_', ' ');

/** Ids begin with their time, so it is the end that tells them apart. */
export const shortId = (id: string): string => id.slice(-8);

export const fullTime = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
