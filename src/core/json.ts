import type { z } from 'zod';
import { messageOf, UsageError } from './errors.ts';

const MISTAKES_SHOWN = 5;

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser quotes the text around a fault, which may be a password.
    const why = messageOf(error).replace(/, (\.\.\.)?".*is not valid JSON$/s, '');
    const position = /at position (\d+)/.exec(why)?.[1];
    const line = position ? ` (line ${text.slice(0, Number(position)).split('\n').length})` : '';
    throw new UsageError(`${what.replace(/^the /, 'The ')} is not JSON: ${why}${line}.`);
  }
}

interface Mistake {
  /** As in `documents[1].id`. */
  path: string;
  message: string;
}

export class Mistakes extends UsageError {
  readonly mistakes: Mistake[];

  constructor(where: string, mistakes: Mistake[]) {
    const shown = mistakes
      .slice(0, MISTAKES_SHOWN)
      .map(({ path, message }) => (path ? `${path}: ${message}` : message));
    super(`${where}: ${shown.join('; ')}.`);
    this.mistakes = mistakes;
  }
}

/** Gives what `schema` makes of `value`, or throws the mistakes with their paths. */
export function parseWith<Schema extends z.ZodType>(schema: Schema, value: unknown, where: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Mistakes(where, result.error.issues.map(mistakeOf));
}

export function mistakeOf({ path, message }: { path: PropertyKey[]; message: string }): Mistake {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return { path: steps.join('').replace(/^\./, ''), message: message.replace(/^Invalid input: /, '') };
}
