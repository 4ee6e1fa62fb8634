import type { Context } from '../jobs/context.ts';
import type { Author } from '../store/events.ts';

/** An operation that the record does not allow, or a job that does not exist. Nothing was changed. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

/** The person at this process, by number, since events hold no names. */
export function operator({ clock }: Context): Author {
  return { actor: `uid:${process.getuid?.() ?? 'unknown'}`, now: clock.now() };
}

export const isoTime = (time: number): string => new Date(time).toISOString();
