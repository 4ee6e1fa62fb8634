import { invalid, type JobError } from '../../errors.ts';
import type { Document } from '../document/document.ts';
import { ignoreLoss } from '../loss.ts';
import { asNumber } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { drawWidget } from './appearance.ts';
import { calculate, type Filling } from './calculate.ts';
import { alignButtons, completeAppearances } from './complete.ts';
import { type Field, type FieldKind, fieldsOf, formOf, namingField } from './fields.ts';
import { matchNames, normalised } from './names.ts';
import { hasCustomFormat, storedValue } from './scripts/format.ts';
import { exportValueOf, OFF, onStateOf, stateText } from './widget.ts';

type Value = string | boolean;

const SETTERS: Partial<Record<FieldKind, (field: Field, value: Value) => void>> = {
  text: setText,
  combo: setChoice,
  list: setChoice,
  checkBox: setButton,
  radio: setButton,
};

/**
 * Fills fields by their fully qualified names, and updates those that are calculated. Push buttons and signatures take
 * no value. Gives the name of each field that was filled, with the name under which its value was given.
 */
export function fillForm(
  document: Document,
  values: Record<string, Value>,
  typeface: Typeface,
  lose = ignoreLoss,
): Map<string, string> {
  const fields = fieldsOf(document);
  // Calculations read the buttons' states.
  alignButtons(document, fields);
  const fillable = fields.filter((field) => SETTERS[field.kind]);
  const names = matchNames(new Set(fillable.map(({ name }) => name)), Object.keys(values));
  const filling: Filling = { given: new Set(), changed: new Set() };
  for (const field of fillable) {
    const name = names.get(field.name);
    if (name === undefined) continue;
    const before = exportValueOf(field);
    // Some producers repeat the value in each widget. It may be another person's, and so may the default.
    for (const holder of [field.dict, ...field.widgets]) for (const key of ['V', 'DV', 'RV', 'I']) holder.delete(key);
    namingField(field, () => SETTERS[field.kind]?.(field, values[name] as Value));
    filling.given.add(field);
    if (exportValueOf(field) !== before) filling.changed.add(field);
    if (hasCustomFormat(field) && field.texts.some(Boolean)) lose('format', field.name);
  }
  const filled = new Set([...filling.given, ...calculate(document, fields, filling, lose)]);
  if (filled.size === 0) return names;

  const typesetter = new Typesetter(document, typeface);
  for (const field of filled) for (const widget of field.widgets) drawWidget(field, widget, typesetter);
  // Under NeedAppearances a viewer would redraw the values in a font that may lack their letters.
  completeAppearances(
    document,
    fields.filter((field) => !filled.has(field)),
    typesetter,
    { lose },
  );
  typesetter.finish();
  // A viewer that reads XFA would show the old values from there.
  formOf(document)?.delete('XFA');
  return names;
}

function setText(field: Field, value: Value): void {
  if (typeof value !== 'string') throw invalid('It takes text, not true or false. Give it a string.');
  const [stored, most] = [storedValue(field, value.normalize()), asNumber(field.entry('MaxLen')) ?? 0];
  const text = most > 0 && stored.length > most ? value.normalize() : stored;
  const { length } = [...text];
  if (most > 0 && length > most) throw invalid(`It takes ${most} characters, and the value has ${length}. Shorten it.`);
  field.dict.set('V', textString(text));
}

/** By an option's export value, or else its label. The empty string chooses none. */
function setChoice(field: Field, given: Value): void {
  if (typeof given !== 'string') throw invalid('It takes one of its options, not true or false. Give it a string.');
  const { options } = field;
  const [values, labels] = [options.map(({ value }) => value), options.map(({ label }) => label)];
  const option = options[positionOf(given, values, labels)];
  const isFree = given === '' || (field.kind === 'combo' && field.is('edit'));
  if (!option && !isFree) throw notAnOption();
  field.dict.set('V', textString(option?.value ?? given));
  if (option) field.dict.set('I', [options.indexOf(option)]);
}

function setButton(field: Field, value: Value): void {
  const state = stateFor(field, value);
  field.dict.set('V', state);
  for (const widget of field.widgets) widget.set('AS', onStateOf(field, widget) === state ? state : OFF);
}

/** /Opt, where there is one, gives the export value of each widget in turn (ISO 32000-2 §12.7.5.2.3). */
function stateFor(field: Field, value: Value): string {
  const states = field.widgets.map((widget) => onStateOf(field, widget));
  const { options } = field;
  const names = states.map((state, index) => options[index]?.value ?? stateText(state));
  const named = typeof value === 'string' ? states[positionOf(value, names)] : undefined;
  if (named !== undefined) return named;
  if ([false, 'false', OFF, ''].includes(value)) return OFF;
  const [only = 'Yes', ...others] = new Set(states);
  if (String(value) === 'true' && others.length === 0) return only;
  throw notAnOption();
}

/** A packet's values have no space around them, and a form's options may. An exact match comes first. */
function positionOf(given: string, ...lists: string[][]): number {
  const spellings = [
    ...lists.map((list) => list.map((text) => text.normalize())),
    ...lists.map((list) => list.map(normalised)),
  ];
  return spellings.map((list) => list.indexOf(given.normalize())).find((position) => position !== -1) ?? -1;
}

/** Quotes neither the options nor the value: a reason is kept on record, and they may be personal. */
function notAnOption(): JobError {
  return invalid('The value is not among its options. Give one of them.');
}
