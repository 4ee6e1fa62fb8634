import { invalid } from '../../errors.ts';
import { isolated, mayReorder } from '../text/direction.ts';

/** What one output says about itself. */
export interface Facts {
  fields: Record<string, string>;
  part: number;
  parts: number;
  time: Date;
}

interface Position {
  page: number;
  pages: number;
}

export const BUILT_IN = ['page', 'pages', 'part', 'parts', 'date'];

/** A name may be a column's, such as `Parent's email` or `Fee (£)`. */
const TOKEN = /\{\{|\}\}|\{([\p{L}\p{M}\p{N}_.-][^{}\n]{0,199})(?<!\s)\}/gu;

export const namesIn = (pattern: string): string[] => [...pattern.matchAll(TOKEN)].flatMap(([, name]) => name ?? []);

export const hasStrayBrace = (pattern: string): boolean => /[{}]/.test(pattern.replace(TOKEN, ''));

export const withoutPlaceholders = (pattern: string): string => substitute(pattern, () => ' ');

/** Fills the placeholders in one pass, so that a value is never expanded again. */
export function expand(pattern: string, facts: Facts): string {
  return substitute(pattern, (name) => lookUp(name, facts));
}

/** As `expand`, for text that is drawn. No value reorders what is around it. */
export function expandForDisplay(pattern: string, facts: Facts, position?: Position): string {
  const plain = substitute(pattern, (name) => lookUp(name, facts, position));
  if (!mayReorder(plain) || isOnePlaceholder(pattern)) return plain;
  return substitute(pattern, (name) => isolated(lookUp(name, facts, position)));
}

const isOnePlaceholder = (pattern: string): boolean => pattern === `{${namesIn(pattern)[0]}}`;

function substitute(pattern: string, valueFor: (name: string) => string): string {
  return pattern.replace(TOKEN, (token, name?: string) => (name ? valueFor(name) : token.charAt(0)));
}

function lookUp(name: string, facts: Facts, position?: Position): string {
  if (position && (name === 'page' || name === 'pages')) return String(position[name]);
  if (name === 'part' || name === 'parts') return String(facts[name]);
  const value = Object.hasOwn(facts.fields, name) ? facts.fields[name] : undefined;
  if (value !== undefined) return value;
  if (name === 'date') return facts.time.toISOString().slice(0, 10);
  throw invalid(`The template uses {${name}}, but the packet has no field of that name. Add "${name}" to its fields.`);
}

/** Fills the placeholders that `valueFor` knows, and leaves every other brace as it is. */
export function expandKnown(text: string, valueFor: (name: string) => string | undefined): string {
  return text.replace(TOKEN, (token, name?: string) => (name ? valueFor(name) : undefined) ?? token);
}
