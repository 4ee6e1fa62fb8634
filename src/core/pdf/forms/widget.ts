import { isUtf8 } from 'node:buffer';
import type { Document } from '../document/document.ts';
import { type Box, boxOf } from '../document/pages.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';
import type { Field } from './fields.ts';

/** Annotation flags (ISO 32000-2 §12.5.3). */
const [HIDDEN, PRINT, NO_ROTATE, NO_VIEW] = [2, 4, 16, 32];

export const OFF = 'Off';

export function rectOf(document: Document, widget: Dict): Box {
  return boxOf(document, widget.get('Rect')) ?? [0, 0, 0, 0];
}

export function hasArea(document: Document, widget: Dict): boolean {
  const [left, bottom, right, top] = rectOf(document, widget);
  return right > left && top > bottom;
}

export function isVisible(document: Document, widget: Dict): boolean {
  return hasArea(document, widget) && !hasFlag(document, widget, HIDDEN | NO_VIEW);
}

export function isOnlyPrinted(document: Document, widget: Dict): boolean {
  return hasFlag(document, widget, PRINT) && hasFlag(document, widget, NO_VIEW) && !hasFlag(document, widget, HIDDEN);
}

export function staysUpright(document: Document, widget: Dict): boolean {
  return hasFlag(document, widget, NO_ROTATE);
}

/** Its normal appearance: a stream, or one for each state. */
export function normalAppearance(document: Document, widget: Dict): PdfValue | undefined {
  return document.dict(widget.get('AP'))?.get('N');
}

export function statesOf(document: Document, widget: Dict): Dict | undefined {
  const normal = normalAppearance(document, widget);
  return document.stream(normal) ? undefined : document.dict(normal);
}

/** The name of a button's state when it is on. Without an appearance to tell, it is what §12.7.5.2 suggests. */
export function onStateOf(field: Field, widget: Dict): string {
  const { document } = field;
  const known = [...(statesOf(document, widget)?.keys() ?? []), document.resolve(widget.get('AS'))];
  if (field.widgets.length === 1) known.push(field.entry('V'));
  const named = known.find((state) => typeof state === 'string' && state !== OFF && state !== '');
  if (typeof named === 'string') return named;
  return field.kind === 'checkBox' ? 'Yes' : String(field.widgets.indexOf(widget));
}

/** A field's value as a script reads it. A button that is off, and a list with several choices, give none. */
export function exportValueOf(field: Field): string {
  if (field.kind !== 'checkBox' && field.kind !== 'radio') {
    const [text = '', ...others] = field.texts;
    return others.length === 0 ? text : '';
  }
  const states = field.widgets.map((widget) => field.document.resolve(widget.get('AS')) ?? field.entry('V'));
  const index = field.widgets.findIndex((widget, at) => states[at] === onStateOf(field, widget));
  return index === -1 ? '' : (field.options[index]?.value ?? stateText(String(states[index])));
}

/** Names are meant to be UTF-8 (§7.3.5), and older ones are Latin-1. */
export function stateText(state: string): string {
  const bytes = Buffer.from(state, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : state;
}

function hasFlag(document: Document, widget: Dict, mask: number): boolean {
  return ((document.number(widget.get('F')) ?? 0) & mask) !== 0;
}
