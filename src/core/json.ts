import type { z } from 'zod';
import { orUndefined, UsageError } from './errors.ts';

const MISTAKES_SHOWN = 5;

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's error quotes the text around a fault, which may be a password. So it is not even the cause.
    const lines = text.slice(0, findFault(text)).split('\n');
    const where = `character ${(lines.at(-1)?.length ?? 0) + 1} (line ${lines.length})`;
    throw new UsageError(
      `${what.replace(/^the /, 'The ')} is not JSON: check the quotes, commas and brackets at ${where}.`,
    );
  }
}

/** RFC 8259. The groups catch a mark, and the start of a string. Any other value counts as `0`. */
const TOKEN =
  /(?:([[\]{},:])|(")(?:[ !#-[\]-\uffff]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)[ \t\r\n]*/y;

/** Where `text` stops being JSON. The parser says so only in words, and not always. */
function findFault(text: string): number {
  const VALUE = '{["0';
  const closers: string[] = [];
  let [allowed, at] = [VALUE, text.search(/[^ \t\r\n]|$/)];
  for (; ; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const match = orUndefined(() => TOKEN.exec(text));
    const token = match?.[1] ?? match?.[2] ?? '0';
    if (!match || !allowed.includes(token)) return at;
    if (token === '{' || token === '[') closers.push(token === '{' ? '}' : ']');
    if (token === '}' || token === ']') closers.pop();
    const closer = closers.at(-1);
    const next = { '{': '"}', '[': `${VALUE}]`, ':': VALUE, ',': closer === '}' ? '"' : VALUE }[token];
    const isName = token === '"' && !allowed.includes('0');
    allowed = next ?? (isName ? ':' : closer ? `,${closer}` : '');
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
    super(`${where}: ${shown.join('; ')}.`.replace(/\?\.$/, '?'));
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
