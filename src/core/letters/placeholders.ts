import { invalid } from '../errors.ts';
import { normalised } from '../pdf/forms/names.ts';

/** A piece of a letter's text: words, `{name}`, `{#name}` or `{/name}`. */
export type Token = { type: 'text'; text: string } | { type: 'value' | 'open' | 'close'; name: string };

/** A name that a letter uses. */
export interface Placeholder {
  name: string;
  /** Whether it is written `{#name}…{/name}`. */
  isSection: boolean;
  /** The sections that it stands in, from the outermost. */
  within: string[];
}

const TOKEN = /\{\{|\}\}|\{([#/]?)([^{}\n]{1,200})\}/g;
const TYPES = { '': 'value', '#': 'open', '/': 'close' } as const;
const DEEPEST = 8;

/** `{{` and `}}` are braces, and so is one that has no partner. */
export function tokenise(text: string): Token[] {
  const tokens: Token[] = [];
  let [words, at] = ['', 0];
  for (const { 0: written, 1: mark = '', 2: inside = '', index } of text.matchAll(TOKEN)) {
    const name = normalised(inside.replace(/\s+/g, ' '));
    words += text.slice(at, index);
    at = index + written.length;
    if (name === '') {
      words += inside === '' ? written.charAt(0) : written;
      continue;
    }
    if (words) tokens.push({ type: 'text', text: words });
    tokens.push({ type: TYPES[mark as keyof typeof TYPES], name });
    words = '';
  }
  words += text.slice(at);
  return words ? [...tokens, { type: 'text', text: words }] : tokens;
}

/** What in `text` does not print as it is written, with its place. */
export function* locateTokens(text: string): Generator<{ token: Token; start: number; end: number }> {
  for (const { 0: written, index } of text.matchAll(TOKEN))
    for (const token of tokenise(written)) yield { token, start: index, end: index + written.length };
}

/** The distinct placeholders among `tokens`, in order. Throws unless each section is closed, the innermost first. */
export function placeholdersAmong(tokens: Iterable<Token>): Placeholder[] {
  const found = new Map<string, Placeholder>();
  const open: string[] = [];
  for (const token of tokens) {
    if (token.type === 'text') continue;
    const { type, name } = token;
    if (type === 'close') {
      const last = open.pop();
      if (last === name) continue;
      throw invalid(last === undefined ? `{/${name}} has no {#${name}} before it.` : unclosed(last, `{/${name}}`));
    }
    const placeholder = { name, isSection: type === 'open', within: [...open] };
    found.set(JSON.stringify(placeholder), placeholder);
    if (type === 'open' && open.push(name) > DEEPEST) throw invalid(`Sections may be nested ${DEEPEST} deep at most.`);
  }
  const last = open.at(-1);
  if (last !== undefined) throw invalid(unclosed(last, 'the end'));
  return [...found.values()];
}

const unclosed = (name: string, before: string) => `{#${name}} is not closed. Write {/${name}} before ${before}.`;
