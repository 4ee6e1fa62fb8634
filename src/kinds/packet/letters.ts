import { Scope } from '../../core/letters/scope.ts';
import type { LoadedTemplate } from '../../features/templates/brands.ts';
import { type Packet, type PacketDocument, placeholdersIn } from './schema.ts';

/** What the letters of one packet have in common. */
export interface LetterSetting {
  packet: Pick<Packet, 'documents' | 'fields'>;
  look: LoadedTemplate | undefined;
  time: number;
}

/** A letter sees its own fields, then the packet's, and then the day's `{date}` in the template's language. */
export function scopeFor(document: PacketDocument, { packet, look, time }: LetterSetting): Scope {
  const date = longDate(look?.design.language ?? 'en-GB').format(time);
  return new Scope({ date, ...placeholdersIn(packet), ...placeholdersIn(document) });
}

const dateFormats = new Map<string, Intl.DateTimeFormat>();

function longDate(language: string): Intl.DateTimeFormat {
  const format = dateFormats.get(language) ?? new Intl.DateTimeFormat(language, { dateStyle: 'long', timeZone: 'UTC' });
  dateFormats.set(language, format);
  return format;
}
