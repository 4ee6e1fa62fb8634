import type { Document } from '../document/document.ts';
import { ignoreLoss } from '../loss.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { drawWidget } from './appearance.ts';
import { calculate, type Filling } from './calculate.ts';
import { alignButtons, completeAppearances } from './complete.ts';
import { fieldsOf, formOf, namingField } from './fields.ts';
import { matchNames } from './names.ts';
import { hasCustomFormat } from './scripts/format.ts';
import { type FormValue, isFillable, setValue } from './values.ts';
import { exportValueOf } from './widget.ts';

/**
 * Fills fields by their fully qualified names, and updates those that are calculated. Push buttons and signatures take
 * no value. Gives the name of each field that was filled, with the name under which its value was given.
 */
export function fillForm(
  document: Document,
  values: Record<string, FormValue>,
  typeface: Typeface,
  lose = ignoreLoss,
): Map<string, string> {
  const fields = fieldsOf(document);
  // Calculations read the buttons' states.
  alignButtons(document, fields);
  const fillable = fields.filter(isFillable);
  const names = matchNames(new Set(fillable.map(({ name }) => name)), Object.keys(values));
  const filling: Filling = { given: new Set(), changed: new Set() };
  for (const field of fillable) {
    const name = names.get(field.name);
    if (name === undefined) continue;
    const before = exportValueOf(field);
    // Some producers repeat the value in each widget. It may be another person's, and so may the default.
    for (const holder of [field.dict, ...field.widgets]) for (const key of ['V', 'DV', 'RV', 'I']) holder.delete(key);
    namingField(field, () => setValue(field, values[name] ?? null));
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
