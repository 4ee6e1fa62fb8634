import { JobError } from '../../lifecycle/errors.ts';
import type { Document } from '../document/document.ts';
import { asNumber } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { completeAppearances, drawWidget } from './appearance.ts';
import { type Field, type FieldKind, fieldsOf, formOf } from './fields.ts';
import { namingField } from './refusal.ts';
import { OFF, onStateOf, stateText } from './widget.ts';

type Value = string | boolean;

const SETTERS: Partial<Record<FieldKind, (field: Field, value: Value) => void>> = {
  text: setText,
  combo: setChoice,
  list: setChoice,
  checkBox: setButton,
  radio: setButton,
};

/** Fills fields by their fully qualified names. Other names are ignored, as are push buttons and signatures. */
export function fillForm(document: Document, values: Record<string, Value>, typeface: Typeface): void {
  const byName = new Map(Object.entries(values));
  const fields = fieldsOf(document);
  const filled = fields.filter((field) => {
    const [set, value] = [SETTERS[field.kind], byName.get(field.name)];
    if (!set || value === undefined) return false;
    // Some producers repeat the value in each widget. It may be another person's, and so may the default.
    for (const holder of [field.dict, ...field.widgets]) for (const key of ['V', 'DV', 'RV', 'I']) holder.delete(key);
    namingField(field, () => set(field, value));
    return true;
  });
  if (filled.length === 0) return;

  const typesetter = new Typesetter(document, typeface);
  for (const field of filled) for (const widget of field.widgets) drawWidget(field, widget, typesetter);
  // Under NeedAppearances a viewer would redraw the values in a font that may lack their letters.
  const others = new Set(fields);
  for (const field of filled) others.delete(field);
  completeAppearances(document, [...others], typesetter);
  typesetter.finish();
  // A viewer that reads XFA would show the old values from there.
  formOf(document)?.delete('XFA');
}

function setText(field: Field, value: Value): void {
  if (typeof value !== 'string') throw refusal('It takes text, not true or false. Give it a string.');
  const [length, most] = [[...value.normalize()].length, asNumber(field.entry('MaxLen')) ?? 0];
  if (most > 0 && length > most) throw refusal(`It takes ${most} characters, and the value has ${length}. Shorten it.`);
  field.dict.set('V', textString(value.normalize()));
}

/** By an option's export value, or else its label. The empty string chooses none. */
function setChoice(field: Field, given: Value): void {
  if (typeof given !== 'string') throw refusal('It takes one of its options, not true or false. Give it a string.');
  const { options } = field;
  const option = options.find(({ value }) => same(value, given)) ?? options.find(({ label }) => same(label, given));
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
  const named = typeof value === 'string' ? states[names.findIndex((name) => same(name, value))] : undefined;
  if (named !== undefined) return named;
  if ([false, 'false', OFF, ''].includes(value)) return OFF;
  const [only = 'Yes', ...others] = new Set(states);
  if (String(value) === 'true' && others.length === 0) return only;
  throw notAnOption();
}

const same = (a: string, b: string) => a.normalize() === b.normalize();

/** Quotes neither the options nor the value: a reason is kept on record, and they may be personal. */
function notAnOption(): JobError {
  return refusal('The value is not among its options. Give one of them.');
}

function refusal(reason: string): JobError {
  return new JobError('validation_failed', reason);
}
