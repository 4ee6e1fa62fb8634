import { type Document, Stream } from '../document/document.ts';
import { asNumber, type Dict, dict, type Ref } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';
import type { Typesetter } from '../text/typesetter.ts';
import { type Field, formOf } from './fields.ts';
import { circle, type Frame, frameOf, operands } from './frame.ts';
import { Layout } from './layout.ts';
import { namingField } from './refusal.ts';
import { styleOf } from './style.ts';
import { isVisible, normalAppearance, OFF, onStateOf, statesOf } from './widget.ts';

/** A tick in the unit square. It is drawn, so that it needs no font. */
const TICK = '0.16 0.5 m 0.4 0.2 l 0.86 0.76 l 0.76 0.84 l 0.4 0.4 l 0.26 0.58 l h';

/** Draws what a viewer would draw on opening the form: missing appearances, and under NeedAppearances all text. */
export function completeAppearances(document: Document, fields: Field[], typesetter: Typesetter): void {
  const form = formOf(document);
  const isStale = document.resolve(form?.get('NeedAppearances')) === true;
  for (const field of fields) {
    const showsValue = ['text', 'combo', 'list'].includes(field.kind);
    for (const widget of field.widgets.filter((each) => isVisible(document, each))) {
      const isDrawn = document.stream(normalAppearance(document, widget)) !== undefined;
      if (!isDrawn || (isStale && showsValue)) drawWidget(field, widget, typesetter);
    }
  }
  form?.delete('NeedAppearances');
}

/** Makes a widget show its field's value. A button keeps the states that it has. */
export function drawWidget(field: Field, widget: Dict, typesetter: Typesetter): void {
  const { kind, document } = field;
  if (kind === 'checkBox' || kind === 'radio') drawStates(field, widget);
  else if (kind !== 'signature' && kind !== 'unknown') {
    const frame = frameOf(document, widget);
    const style = styleOf(field, widget);
    const layout = new Layout(typesetter, frame, kind === 'pushButton' ? { ...style, alignment: 0.5 } : style);
    const hasRoom = frame.width > 2 * frame.inset && frame.height > 2 * frame.inset;
    const text = hasRoom ? namingField(field, () => textIn(layout, field, widget)) : '';
    const resources = dict(text ? { Font: typesetter.fonts } : {});
    widget.set('AP', dict({ N: addAppearance(document, frame, `/Tx BMC q ${style.colour}\n${text}Q EMC`, resources) }));
  }
}

function textIn(layout: Layout, field: Field, widget: Dict): string {
  const { document, kind, texts } = field;
  const [text = ''] = texts;
  if (kind === 'pushButton')
    return layout.line(textOf(document.resolve(document.dict(widget.get('MK'))?.get('CA'))) ?? '');
  if (kind === 'combo') return layout.line(field.options.find(({ value }) => value === text)?.label ?? text);
  if (kind === 'list') {
    const rows = field.options.map(({ value, label }) => ({ label, isChosen: texts.includes(value) }));
    return layout.list(rows, Math.max(0, asNumber(field.entry('TI')) ?? 0));
  }
  if (field.is('password')) return layout.line('*'.repeat([...text].length));
  if (field.is('multiline')) return layout.paragraphs(text);
  const cells = asNumber(field.entry('MaxLen')) ?? 0;
  return field.is('comb') && cells > 0 ? layout.comb(text, cells) : layout.line(text);
}

function drawStates(field: Field, widget: Dict): void {
  const { document } = field;
  const on = onStateOf(field, widget);
  if (!widget.has('AS')) widget.set('AS', field.entry('V') === on ? on : OFF);
  if (document.stream(statesOf(document, widget)?.get(on))) return;
  const isRadio = field.kind === 'radio';
  const frame = frameOf(document, widget, isRadio ? 'round' : 'box');
  const side = Math.min(frame.width, frame.height) - 2 * frame.inset;
  const square = operands(side, 0, 0, side, (frame.width - side) / 2, (frame.height - side) / 2);
  const mark = `q ${styleOf(field, widget).colour} ${square} cm ${isRadio ? circle(0.5, 0.5, 0.3) : TICK} f Q`;
  const states = dict({ [on]: addAppearance(document, frame, mark), [OFF]: addAppearance(document, frame, '') });
  widget.set('AP', dict({ N: states }));
}

function addAppearance(document: Document, frame: Frame, content: string, Resources: Dict = new Map()): Ref {
  const BBox = [0, 0, frame.width, frame.height];
  const entries = dict({ Type: 'XObject', Subtype: 'Form', BBox, Matrix: [...frame.matrix], Resources });
  return document.add(Stream.of(frame.content + content, entries));
}
