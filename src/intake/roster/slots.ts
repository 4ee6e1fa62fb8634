import { messageOf } from '../../core/errors.ts';
import { Mistakes, mistakeOf } from '../../core/json.ts';
import { type Placeholder, placeholdersAmong, type Token, tokenise } from '../../core/letters/placeholders.ts';

export type Path = PropertyKey[];

/** A string of a packet's JSON that has braces in it. */
export interface Slot {
  path: Path;
  /** The path with `*` for each number and each name of a field or an image, as in `documents.*.file`. */
  place: string;
  tokens: Token[];
  placeholders: Placeholder[];
}

/** No packet is nested deeper. */
const DEEPEST = 7;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

export const startsWith = (path: Path, start: Path): boolean => start.every((step, at) => step === path[at]);

export const isSecret = ({ place }: Pick<Slot, 'place'>): boolean =>
  /^(protect|documents\.\*\.password)\.password$/.test(place);

export function findSlots(value: unknown, where: string, path: Path = []): Slot[] {
  if (isObject(value) && path.length < DEEPEST) {
    const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    return entries.flatMap(([step, inner]) => findSlots(inner, where, [...path, step]));
  }
  if (typeof value !== 'string' || !/[{}]/.test(value)) return [];
  const named = path.findIndex((step) => step === 'fields' || step === 'images');
  const place = path.map((step, at) => (typeof step === 'number' || (named >= 0 && at > named) ? '*' : step)).join('.');
  const tokens = tokenise(value);
  try {
    return [{ path, place, tokens, placeholders: placeholdersAmong(tokens) }];
  } catch (error) {
    throw mistakeAt({ path, place }, where, error);
  }
}

/** What stands in a password's braces may be part of the password, so it is not quoted. */
export function mistakeAt(slot: Pick<Slot, 'path' | 'place'>, where: string, error: unknown): Mistakes {
  const message = isSecret(slot) ? 'expected a column in its braces. Write {{ for a brace' : messageOf(error);
  return new Mistakes(where, [mistakeOf({ path: slot.path, message: message.replace(/\.$/, '') })]);
}
