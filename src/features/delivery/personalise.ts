import type { Recipient } from '../../core/api/submission.ts';
import { invalid } from '../../core/errors.ts';
import { expandKnown, namesIn } from '../../core/pdf/brand/placeholders.ts';
import { normalised } from '../../core/pdf/forms/names.ts';

const PARTS = ['subject', 'downloadName', 'message'] as const;
/** How many characters the fields may add. */
const MOST_FILLED = { subject: 1000, downloadName: 1000, message: 50_000 };
/** File systems take 255, and a browser adds to a name while it downloads. */
const LONGEST_NAME = 230;

/** Fills a mail's words with a packet's fields, so that they outlast the packet's inputs. */
export function personalise(recipient: Recipient, fields: Record<string, unknown>): Recipient {
  if (recipient.channel !== 'email') return recipient;
  const values = new Map(Object.entries(fields).map(([name, value]) => [normalised(name), value]));
  const filled = { ...recipient };
  for (const part of PARTS) {
    const text = recipient[part];
    let added = 0;
    if (text === undefined) continue;
    filled[part] = expandKnown(text, (name) => {
      const value = values.get(name);
      if (value === undefined) return undefined;
      if (typeof value === 'object')
        throw invalid(
          `A recipient's ${part} uses {${name}}, which ${value ? 'is a list' : 'has no value'}. Give it text.`,
        );
      added += String(value).length;
      if (added <= MOST_FILLED[part]) return String(value);
      throw invalid(`The fields add over ${MOST_FILLED[part]} characters to a recipient's ${part}. Use shorter ones.`);
    });
  }
  return filled;
}

/** The names that a recipient's words have in braces. */
export const namesUsedFor = (recipient: Recipient): string[] =>
  recipient.channel === 'email' ? PARTS.flatMap((part) => namesIn(recipient[part] ?? '')) : [];

/** What a file is saved as. Of several, each keeps its own name at the end. */
export function downloadNameOf(wanted: string | undefined, own: string, count: number): string {
  const safe = (wanted ?? '')
    .replace(/\s+/g, ' ')
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, '')
    .replace(/[/\\:*?"<>|]/g, '_')
    .replace(/^[. ]+|\.pdf *$/gi, '');
  const ending = count === 1 ? '.pdf' : ` - ${own}`;
  const room = new Uint8Array(Math.max(0, LONGEST_NAME - Buffer.byteLength(ending)));
  const stem = safe.slice(0, new TextEncoder().encodeInto(safe, room).read).trim();
  return stem ? stem + ending : own;
}
