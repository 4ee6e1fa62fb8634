import { ENGLISH, ENGLISH_NOTICES, type Phrases, type Words } from '../templates/words.ts';
import { TRANSLATIONS } from './translations.ts';

export interface Language {
  tag: string;
  direction: 'ltr' | 'rtl';
  words: Phrases;
  /** Of the times that it tells. Default: UTC. */
  timeZone?: string | undefined;
}

const DEFAULT: Phrases = { ...ENGLISH, ...ENGLISH_NOTICES };
const SHIPPED = new Map(Object.entries({ en: DEFAULT, ...TRANSLATIONS }));
const RIGHT_TO_LEFT = ['Arab', 'Hebr', 'Thaa', 'Syrc', 'Nkoo', 'Adlm', 'Rohg'];

const primaryOf = (tag: string) => tag.toLowerCase().split('-')[0] ?? '';

/** A template's tag need not be one that `Intl` takes. */
function localeOf(tag: string): Intl.Locale {
  try {
    return new Intl.Locale(tag);
  } catch {
    return new Intl.Locale(primaryOf(tag));
  }
}

/** A language for which there are no words at all is English, and is marked as that. */
export function languageOf(wanted = 'en', own: Partial<Words> = {}): Language {
  const shipped = SHIPPED.get(primaryOf(wanted));
  const tag = shipped || Object.keys(own).length > 0 ? wanted : 'en';
  const direction = RIGHT_TO_LEFT.includes(localeOf(tag).maximize().script ?? '') ? 'rtl' : 'ltr';
  return { tag, direction, words: { ...(shipped ?? DEFAULT), ...own } };
}

/** The first of a browser's languages that is shipped. */
export function firstShipped(tags: string[]): Language {
  return languageOf(tags.map(primaryOf).find((tag) => SHIPPED.has(tag)));
}

export function formatTime({ tag, timeZone = 'UTC' }: Language, time: number): string {
  const format = (style: Intl.DateTimeFormatOptions) =>
    new Intl.DateTimeFormat([localeOf(tag).toString(), 'en'], { ...style, timeZone });
  // `timeStyle` cannot be combined with a zone's name, except in the forms that have seconds.
  const parts = format({ timeZoneName: 'short' }).formatToParts(time);
  const zone = parts.find(({ type }) => type === 'timeZoneName')?.value;
  return `${format({ dateStyle: 'long', timeStyle: 'short' }).format(time)} ${zone}`;
}

export function formatSize({ tag }: Language, bytes: number): string {
  const [unit, amount] = bytes < 1e6 ? ['kilobyte', Math.ceil(bytes / 1e3)] : ['megabyte', bytes / 1e6];
  const style = { style: 'unit', unit, maximumFractionDigits: 1 } as const;
  return new Intl.NumberFormat([localeOf(tag).toString(), 'en'], style).format(amount);
}
