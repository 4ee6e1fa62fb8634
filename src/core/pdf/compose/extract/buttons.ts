import type { Field } from '../../forms/fields.ts';
import type { Dict, PdfValue } from '../../syntax/objects.ts';
import type { Excerpt } from './excerpt.ts';

const OFF = 'Off';

/** A group of buttons that runs on to other pages loses their export values, and its own value if one of them is on. */
export function narrowButtons(excerpt: Excerpt, field: Field, positions: Map<Dict, number>): void {
  const widgets = [...positions.keys()];
  const { from, to } = excerpt;
  const { entries } = excerpt.keep(field.dict);
  const options = from.list(field.entry('Opt'));
  if (options.length > 0)
    entries.set(
      'Opt',
      widgets.map((widget) => excerpt.copy(options[positions.get(widget) ?? -1])),
    );

  const states = new Map<PdfValue, string>();
  for (const [index, widget] of widgets.entries()) {
    const normal = from.dict(from.dict(widget.get('AP'))?.get('N'));
    for (const state of normal?.keys() ?? []) {
      // With Opt, a state may be named after its position there (ISO 32000-2 §12.7.5.2.3).
      const isPosition = options.length > 0 && /^\d+$/.test(state);
      if (!states.has(state)) states.set(state, isPosition ? String(index) : state);
    }
    renameStates(excerpt, excerpt.keep(widget).entries, states);
  }
  for (const key of ['V', 'DV'])
    if (entries.has(key)) entries.set(key, states.get(to.resolve(entries.get(key))) ?? OFF);
}

function renameStates({ to }: Excerpt, widget: Dict, states: Map<PdfValue, string>): void {
  const appearances: Dict = new Map(to.dict(widget.get('AP')));
  for (const [kind, value] of appearances) {
    const byState = to.stream(value) ? undefined : to.dict(value);
    if (byState)
      appearances.set(kind, new Map([...byState].map(([state, look]) => [states.get(state) ?? state, look])));
  }
  if (appearances.size > 0) widget.set('AP', appearances);
  for (const key of ['AS', 'V', 'DV'])
    if (widget.has(key)) widget.set(key, states.get(to.resolve(widget.get(key))) ?? OFF);
}
