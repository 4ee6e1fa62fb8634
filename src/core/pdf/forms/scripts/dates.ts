/** What AFDate_Format and AFTime_Format mean by each number. */
export const DATE_PATTERNS = `m/d|m/d/yy|mm/dd/yy|mm/yy|d-mmm|d-mmm-yy|dd-mmm-yy|yy-mm-dd|mmm-yy|mmmm-yy|mmm d, yyyy|\
mmmm d, yyyy|m/d/yy h:MM tt|m/d/yy HH:MM`.split('|');
export const TIME_PATTERNS = ['HH:MM', 'h:MM tt', 'HH:MM:ss', 'h:MM:ss tt'];

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const PLACE = /\\.|m{1,4}|d{1,4}|yyyy|yy|HH?|hh?|MM?|ss?|tt?/g;
const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?$/;
/** A leap year, for a pattern that has none. */
const ANY_YEAR = 2000;

/** Year, month, day, hour, minute and second, by their letters in a pattern. */
type Parts = Partial<Record<string, number>>;

/** Takes a date in ISO 8601's form, or with its parts in the pattern's order. Any other is not guessed at. */
export function formatDate(pattern: string, text: string): string | undefined {
  const parts = isoParts(text) ?? partsByPattern(pattern, text);
  // Without its year, a date has no day of the week.
  if (!parts || (parts.y === undefined && pattern.includes('ddd'))) return undefined;
  const { y = ANY_YEAR, m = 1, d = 1, H = 0, M = 0, s = 0 } = parts;
  const date = new Date(Date.UTC(y, m - 1, d, H, M, s));
  if (date.getUTCMonth() !== m - 1 || date.getUTCDate() !== d || M > 59 || s > 59) return undefined;
  const numbers: Parts = { y, m, d, H, h: H % 12 || 12, M, s };
  const names: Record<string, string | undefined> = { m: MONTHS[m - 1], d: DAYS[date.getUTCDay()] };
  return pattern.replace(PLACE, (place) => {
    const [letter, { length }] = [place.charAt(0), place];
    if (letter === '\\') return place.charAt(1);
    if (letter === 't') return (H < 12 ? 'am' : 'pm').slice(0, length);
    if (letter === 'y') return String(y).slice(-length);
    if (length > 2) return (names[letter] ?? '').slice(0, length === 3 ? 3 : undefined);
    return String(numbers[letter]).padStart(length, '0');
  });
}

function isoParts(text: string): Parts | undefined {
  const numbers = ISO.exec(text)?.slice(1);
  return numbers && Object.fromEntries([...'ymdHMs'].map((letter, at) => [letter, Number(numbers[at] ?? 0)]));
}

function partsByPattern(pattern: string, text: string): Parts | undefined {
  const places = (pattern.match(PLACE) ?? []).filter((place) => !/^(\\|t|ddd)/.test(place));
  const words = text.toLowerCase().match(/\d+|\p{L}+/gu) ?? [];
  const indexIn = (names: string[], word: string) =>
    word.length < 3 ? -1 : names.findIndex((name) => name.toLowerCase().startsWith(word));
  const half = words.find((word) => /^[ap]m?$/.test(word));
  const given = words.filter((word) => word !== half && indexIn(DAYS, word) === -1);
  if (given.length === places.length - 1 && places.at(-1)?.startsWith('s')) given.push('0');
  if (given.length !== places.length) return undefined;

  const parts: Parts = {};
  for (const [at, word] of given.entries()) {
    const letter = places[at]?.charAt(0).replace('h', 'H') ?? '';
    const isName = letter === 'm' && /\D/.test(word);
    if (!isName && !(letter === 'y' ? /^(\d\d|[1-9]\d{3})$/ : /^\d\d?$/).test(word)) return undefined;
    parts[letter] = isName ? indexIn(MONTHS, word) + 1 : Number(word);
  }
  if (parts.y !== undefined && parts.y < 100) parts.y += parts.y < 50 ? 2000 : 1900;
  if (half && parts.H !== undefined && parts.H <= 12) parts.H = (parts.H % 12) + (half.startsWith('p') ? 12 : 0);
  return parts;
}
