import type { Document } from '../document/document.ts';
import { pagesOf } from '../document/pages.ts';
import { asNumber, type Dict } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';
import type { FormField } from './description.ts';
import { type Field, fieldsOf } from './fields.ts';
import { callIn, scriptFor } from './scripts/script.ts';
import { buttonValuesOf, isFillable, takesSeveral } from './values.ts';
import { exportValueOf } from './widget.ts';

/** The fields that can be filled, each name once, in the form's order. */
export function describeFields(document: Document): FormField[] {
  const pages = new Map<Dict, number>();
  for (const [index, { dict }] of pagesOf(document).entries())
    for (const annotation of document.dicts(dict.get('Annots'))) pages.set(annotation, index + 1);

  const described = new Map<string, FormField>();
  for (const field of fieldsOf(document).filter(isFillable)) {
    const entry = described.get(field.name) ?? describeField(field);
    const own = field.widgets.flatMap((widget) => pages.get(widget) ?? []);
    described.set(entry.name, { ...entry, pages: [...new Set([...entry.pages, ...own])].sort((a, b) => a - b) });
  }
  return [...described.values()];
}

function describeField(field: Field): FormField {
  const { name, kind } = field;
  const isButton = kind === 'checkBox' || kind === 'radio';
  const flags = {
    required: field.is('required'),
    readOnly: field.is('readOnly'),
    multiline: kind === 'text' && field.is('multiline'),
    multiple: takesSeveral(field),
    editable: kind === 'combo' && field.is('edit'),
    calculated: scriptFor(field, 'C') !== undefined,
  };
  const values = isButton ? [exportValueOf(field)] : field.texts;
  return {
    name,
    type: kind as FormField['type'],
    label: textOf(field.entry('TU')) || null,
    options: isButton ? [...new Set(buttonValuesOf(field))].map((value) => ({ value, label: value })) : field.options,
    values: kind === 'text' && field.is('password') ? [] : values.filter(Boolean),
    maxLength: (kind === 'text' && asNumber(field.entry('MaxLen'))) || null,
    format: formatOf(field),
    flags: (Object.keys(flags) as (keyof typeof flags)[]).filter((flag) => flags[flag]),
    pages: [],
  };
}

function formatOf(field: Field): FormField['format'] {
  const script = scriptFor(field, 'F');
  if (!script) return null;
  const [, kind = 'custom'] = /^AF(Number|Percent|Date|Time|Special)_Format/.exec(callIn(script)?.name ?? '') ?? [];
  return kind.toLowerCase() as FormField['format'];
}
