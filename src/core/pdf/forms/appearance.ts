import { type Document, Stream } from '../document/document.ts';
import { asNumber, type Dict, dict, type Ref } from '../syntax/objects.ts';
import { operands, serialize } from '../syntax/serialize.ts';
import { textOf } from '../syntax/text.ts';
import type { Typesetter } from '../text/typesetter.ts';
import { type Field, namingField } from './fields.ts';
import { type Frame, frameOf } from './frame.ts';
import { Layout } from './layout.ts';
import { DOT, markIn, TICK } from './marks.ts';
import { type Display, displayOf } from './scripts/format.ts';
import { type Style, styleOf, symbolFontOf } from './style.ts';
import { OFF, onStateOf, statesOf } from './widget.ts';

const RED = '1 0 0 rg';

/** Makes a widget show its field's value. A button keeps the states that it has. */
export function drawWidget(field: Field, widget: Dict, typesetter: Typesetter): void {
  if (field.kind === 'checkBox' || field.kind === 'radio') drawStates(field, widget);
  else drawText(field, widget, typesetter);
}

function drawText(field: Field, widget: Dict, typesetter: Typesetter): void {
  const { kind, document } = field;
  const [frame, style, { text, isRed }] = [frameOf(document, widget), styleOf(field, widget), displayIn(field, widget)];
  if (kind === 'pushButton') style.alignment = 0.5;
  const hasRoom = frame.width > 2 * frame.inset && frame.height > 2 * frame.inset;
  const symbols = hasRoom && kind !== 'list' ? symbolsIn(field, widget, frame, style, text) : undefined;
  const layout = new Layout(typesetter, frame, style);
  const content = symbols?.content ?? (hasRoom ? namingField(field, () => textIn(layout, field, widget, text)) : '');
  const resources = symbols?.resources ?? dict(content ? { Font: typesetter.fonts } : {});
  const marked = `/Tx BMC q ${isRed ? RED : style.colour}\n${content}Q EMC`;
  widget.set('AP', dict({ N: addAppearance(document, frame, marked, resources) }));
}

/** The one text that a widget is to show. */
export function displayIn(field: Field, widget: Dict): Display {
  const { kind } = field;
  const [value = ''] = field.textsIn(widget);
  if (kind === 'pushButton') return { text: captionOf(field, widget) ?? '' };
  if (kind === 'combo') return displayOf(field, field.options.find((option) => option.value === value)?.label ?? value);
  if (kind !== 'text') return { text: '' };
  return field.is('password') ? { text: '*'.repeat([...value].length) } : displayOf(field, value);
}

function captionOf({ document }: Field, widget: Dict): string | undefined {
  return textOf(document.resolve(document.dict(widget.get('MK'))?.get('CA')));
}

function textIn(layout: Layout, field: Field, widget: Dict, text: string): string {
  if (field.kind === 'list') {
    const chosen = field.textsIn(widget);
    const rows = field.options.map(({ value, label }) => ({ label, isChosen: chosen.includes(value) }));
    return layout.list(rows, Math.max(0, asNumber(field.entry('TI')) ?? 0));
  }
  if (field.kind !== 'text' || field.is('password')) return layout.line(text);
  if (field.is('multiline')) return layout.paragraphs(text);
  const cells = asNumber(field.entry('MaxLen')) ?? 0;
  return field.is('comb') && cells > 0 ? layout.comb(text, cells) : layout.line(text);
}

/** In a font of symbols, a value is a code and not a letter: "4" is a tick. */
function symbolsIn(field: Field, widget: Dict, frame: Frame, style: Style, text: string) {
  const symbols = /^[ -\xff]+$/.test(text) ? symbolFontOf(field, widget, style) : undefined;
  if (!symbols) return undefined;
  const mark = symbols.isDingbats && markIn(frame, text, style.alignment, style.size * 1.2);
  if (mark) return { content: mark, resources: dict({}) };
  const size = style.size || 0.8 * (frame.height - 2 * frame.inset);
  const start = operands(frame.inset + 2, (frame.height - 0.7 * size) / 2);
  return {
    content: `BT /Symbols ${operands(size)} Tf ${start} Td ${serialize(Buffer.from(text, 'latin1'))} Tj ET\n`,
    resources: dict({ Font: dict({ Symbols: symbols.font }) }),
  };
}

function drawStates(field: Field, widget: Dict): void {
  const { document } = field;
  const on = onStateOf(field, widget);
  if (!widget.has('AS')) widget.set('AS', field.entry('V') === on ? on : OFF);
  const states: Dict = new Map(statesOf(document, widget));
  const usual = field.kind === 'radio' ? DOT : TICK;
  const caption = captionOf(field, widget) ?? usual;
  const frame = frameOf(document, widget, field.kind === 'radio' && caption === DOT ? 'round' : 'box');
  const lacks = (state: string) => !document.stream(states.get(state));
  // Without a state for Off, some viewers draw the border and the background, and others do not.
  if (!lacks(on) && !(lacks(OFF) && frame.content)) return;
  const mark = `${styleOf(field, widget).colour} ${markIn(frame, caption) ?? markIn(frame, usual)}`;
  if (lacks(on)) states.set(on, addAppearance(document, frame, mark));
  if (lacks(OFF)) states.set(OFF, addAppearance(document, frame, ''));
  widget.set('AP', new Map(document.dict(widget.get('AP'))).set('N', states));
}

export function addAppearance(document: Document, frame: Frame, content: string, Resources: Dict = new Map()): Ref {
  const BBox = [0, 0, frame.width, frame.height];
  const entries = dict({ Type: 'XObject', Subtype: 'Form', BBox, Matrix: [...frame.matrix], Resources });
  return document.add(Stream.of(frame.content + content, entries));
}
