import { invalid } from '../errors.ts';
import { didYouMean, simplified } from '../nearest.ts';

export type Value = string | boolean | null;
export type Fields = Record<string, Value | Record<string, Value>[]>;

/** What a spreadsheet's cell says to leave a section out. */
const NO = /^(|n|no|false|[-–—]|[\p{Sc} ]*0+([.,]0+)?[\p{Sc} %]*)$/iu;

/** Whether a section of this value is printed. */
export const isOn = (value: Fields[string]): boolean =>
  Array.isArray(value) ? value.length > 0 : !NO.test(String(value ?? ''));

/** The values that one place in a letter can see: its item of a list first, and then those around it. */
export class Scope {
  readonly #fields: Fields;
  readonly #outer: Scope | undefined;

  constructor(fields: Fields, outer?: Scope) {
    this.#fields = fields;
    this.#outer = outer;
  }

  /** What `{name}` prints. */
  text(name: string): string {
    const value = this.#find(name, `{${name}}`);
    if (value === null) {
      throw invalid(`{${name}} has no value. Give it one, or put it between {#${name}} and {/${name}}.`);
    }
    if (Array.isArray(value)) throw invalid(`{${name}} is a list. Write {#${name}}…{/${name}} around what repeats.`);
    return String(value);
  }

  /** One scope for each time that `{#name}…{/name}` is printed. */
  repeat(name: string): Scope[] {
    const value = this.#find(name, `{#${name}}`);
    if (Array.isArray(value)) return value.map((item) => new Scope(item, this));
    return isOn(value) ? [this] : [];
  }

  /** The field that a merge field means. Word ignores case, and writes an underscore for a space. */
  nameLike(name: string): string {
    const names = Object.keys(this.#fields);
    const own = names.includes(name) ? name : names.find((other) => simplified(other) === simplified(name));
    return own ?? this.#outer?.nameLike(name) ?? name;
  }

  isNull(name: string): boolean {
    return this.#find(name, `{${name}}`) === null;
  }

  #find(name: string, written: string): Fields[string] {
    const names: string[] = [];
    for (let scope: Scope | undefined = this; scope; scope = scope.#outer) {
      const value = Object.hasOwn(scope.#fields, name) ? scope.#fields[name] : undefined;
      if (value !== undefined) return value;
      names.push(...Object.keys(scope.#fields));
    }
    throw invalid(`${written} has no value.${didYouMean(name, names) || ` Add "${name}" to "fields".`}`);
  }
}

/** The fields that can stand in a line of text, which are those that are neither a list nor null. */
export function textsAmong(fields: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) => (typeof value === 'object' ? [] : [[name, String(value)]])),
  );
}
