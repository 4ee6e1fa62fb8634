import { invalid, type JobError } from '../../errors.ts';
import { asNumber } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import type { Field, FieldKind } from './fields.ts';
import { normalised } from './names.ts';
import { storedValue } from './scripts/format.ts';
import { OFF, onStateOf, stateText } from './widget.ts';

/** Null leaves a field empty. */
type Single = string | boolean | null;
export type FormValue = Single | unknown[];

const SETTERS: Partial<Record<FieldKind, (field: Field, value: Single) => void>> = {
  text: setText,
  combo: setChoice,
  list: setChoice,
  checkBox: setButton,
  radio: setButton,
};
const [YES, NO] = [/^(true|yes|y|x)$/i, /^(false|no|n)$/i];

export const isFillable = (field: Field): boolean => field.kind in SETTERS;

export const takesSeveral = (field: Field): boolean => field.kind === 'list' && field.is('multiSelect');

export function setValue(field: Field, value: FormValue): void {
  if (!Array.isArray(value)) SETTERS[field.kind]?.(field, value);
  else if (takesSeveral(field)) setChoices(field, value);
  else throw invalid('It takes one value, not a list. Give it one, or give the list another name.');
}

function setText(field: Field, given: Single): void {
  if (typeof given === 'boolean') throw invalid('It takes text, not true or false. Give it a string.');
  const value = given?.normalize() ?? '';
  const [stored, most] = [storedValue(field, value), asNumber(field.entry('MaxLen')) ?? 0];
  const text = most > 0 && stored.length > most ? value : stored;
  const { length } = [...text];
  if (most > 0 && length > most) throw invalid(`It takes ${most} characters, and the value has ${length}. Shorten it.`);
  field.dict.set('V', textString(text));
}

/** The empty string chooses none. */
function setChoice(field: Field, given: Single): void {
  if (typeof given === 'boolean') throw invalid('It takes one of its options, not true or false. Give it a string.');
  const index = given === null ? undefined : optionFor(field, given);
  const isFree = !given || (field.kind === 'combo' && field.is('edit'));
  if (index === undefined && !isFree) throw notAnOption();
  field.dict.set('V', textString(field.options[index ?? -1]?.value ?? given ?? ''));
  if (index !== undefined) field.dict.set('I', [index]);
}

/** /I is in ascending order (ISO 32000-2 §12.7.5.4). */
function setChoices(field: Field, given: unknown[]): void {
  const { options } = field;
  const found = given.map((each) => {
    const index = typeof each === 'string' ? optionFor(field, each) : undefined;
    if (index === undefined) throw notAnOption();
    return index;
  });
  const chosen = [...new Set(found)].sort((a, b) => a - b);
  const values = chosen.map((index) => textString(options[index]?.value ?? ''));
  field.dict.set('V', values.length > 1 ? values : (values[0] ?? textString('')));
  if (chosen.length > 0) field.dict.set('I', chosen);
}

/** By an option's export value, or else its label. */
function optionFor({ options }: Field, given: string): number | undefined {
  const lists = [options.map(({ value }) => value), options.map(({ label }) => label)];
  return positionOf(given, ...lists) ?? positionInAnyCase(given, ...lists);
}

function setButton(field: Field, value: Single): void {
  const state = value === null ? OFF : stateFor(field, value);
  field.dict.set('V', state);
  for (const widget of field.widgets) widget.set('AS', onStateOf(field, widget) === state ? state : OFF);
}

/** The export value of each widget in turn, which /Opt gives where there is one (§12.7.5.2.3). */
export function buttonValuesOf(field: Field): string[] {
  const { options } = field;
  return field.widgets.map((widget, index) => options[index]?.value ?? stateText(onStateOf(field, widget)));
}

function stateFor(field: Field, value: string | boolean): string {
  const states = field.widgets.map((widget) => onStateOf(field, widget));
  const [names, text] = [buttonValuesOf(field), String(value)];
  const named = typeof value === 'string' ? states[positionOf(value, names) ?? -1] : undefined;
  if (named !== undefined) return named;
  if (['false', OFF, ''].includes(text)) return OFF;
  const [only = 'Yes', ...others] = new Set(states);
  if (text === 'true' && others.length === 0) return only;

  // A spreadsheet's TRUE means the button "Yes" of a pair.
  const answer = [YES, NO].find((words) => words.test(text));
  const meant = positionInAnyCase(text, names) ?? names.findIndex((name) => answer?.test(name));
  if (meant !== -1) return states[meant] ?? OFF;
  if (/^(false|off)$/i.test(text)) return OFF;
  if (!answer || others.length > 0) throw notAnOption();
  // To tick a box that stands for "No" would say the opposite of "Yes".
  return answer === YES && !names.some((name) => NO.test(name)) ? only : OFF;
}

/** A packet's values have no space around them, and a form's options may. An exact match comes first. */
function positionOf(given: string, ...lists: string[][]): number | undefined {
  const spellings = [
    ...lists.map((list) => list.map((text) => text.normalize())),
    ...lists.map((list) => list.map(normalised)),
  ];
  return spellings.map((list) => list.indexOf(given.normalize())).find((position) => position !== -1);
}

/** Gives nothing if two options differ only in their case. */
function positionInAnyCase(given: string, ...lists: string[][]): number | undefined {
  const fold = (text: string) => normalised(text).toUpperCase();
  const wanted = fold(given);
  const matches = lists.flatMap((list) => list.flatMap((text) => (fold(text) === wanted ? list.indexOf(text) : [])));
  return new Set(matches).size === 1 ? matches[0] : undefined;
}

/** Quotes neither the options nor the value: a reason is kept on record, and they may be personal. */
function notAnOption(): JobError {
  return invalid('The value is not among its options. Give one of them.');
}
