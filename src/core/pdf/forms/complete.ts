import { JobError } from '../../errors.ts';
import { appearancesOf } from '../compose/graph.ts';
import type { Document } from '../document/document.ts';
import { boxOf } from '../document/pages.ts';
import type { Lose } from '../loss.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';
import { mayReorder } from '../text/direction.ts';
import type { Typesetter } from '../text/typesetter.ts';
import { addAppearance, displayIn, drawWidget } from './appearance.ts';
import { asksForRedrawing, type Field, formOf } from './fields.ts';
import { frameOf } from './frame.ts';
import { hasCustomFormat } from './scripts/format.ts';
import { readAppearance, type Shown } from './shown.ts';
import { hasArea, isVisible, normalAppearance, OFF, onStateOf } from './widget.ts';

/** `unread` is an appearance that shows some text, which may or may not be the value. */
type Verdict = 'good' | 'unframed' | 'unread' | 'bad';

/**
 * Gives each widget an appearance that shows its value, and takes away the form's request that viewers draw their own.
 * An appearance that does so already is kept. A value that cannot be drawn is left to viewers, as the loss `appearance`,
 * or with `mustDraw` is refused.
 */
export function completeAppearances(
  document: Document,
  fields: Field[],
  typesetter: Typesetter,
  { lose, mustDraw = false }: { lose: Lose; mustDraw?: boolean },
): void {
  function draw(field: Field, widget: Dict, verdict: Verdict): void {
    try {
      drawWidget(field, widget, typesetter);
      if (hasCustomFormat(field) && field.textsIn(widget).some(Boolean)) lose('format', field.name);
    } catch (error) {
      if (!(error instanceof JobError && error.errorClass === 'validation_failed')) throw error;
      if (verdict === 'unread') return;
      widget.delete('AP');
      if (!isVisible(document, widget)) return;
      if (mustDraw) throw error;
      lose('appearance', field.name);
    }
  }
  alignButtons(document, fields);
  for (const field of fields) {
    for (const widget of field.widgets.filter((each) => hasArea(document, each))) {
      lendResources(document, widget);
      const verdict = judge(field, widget);
      if (verdict === 'unframed') addFrame(document, widget);
      else if (verdict !== 'good') draw(field, widget, verdict);
    }
  }
  formOf(document)?.delete('NeedAppearances');
}

/** Under NeedAppearances, a button's state may be left from an earlier value. A value that names no state tells nothing. */
export function alignButtons(document: Document, fields: Field[]): void {
  if (!asksForRedrawing(document)) return;
  for (const field of fields.filter(({ kind }) => kind === 'checkBox' || kind === 'radio')) {
    const entry = field.entry('V');
    const value = typeof entry === 'string' ? entry : textOf(entry);
    const chosen = new Set(field.widgets.filter((widget) => onStateOf(field, widget) === value));
    if (value === undefined || (value !== OFF && chosen.size === 0)) continue;
    const stateOf = (widget: Dict) => document.resolve(widget.get('AS'));
    // Radio buttons may share a state's name, and still be on only one at a time.
    const isSettled = field.kind === 'radio' && [...chosen].some((widget) => stateOf(widget) === value);
    for (const widget of field.widgets) {
      const state = chosen.has(widget) ? value : OFF;
      if (stateOf(widget) !== state && !(isSettled && chosen.has(widget))) widget.set('AS', state);
    }
  }
}

/** For an appearance without resources, some viewers take the form's and others the page's. */
function lendResources(document: Document, widget: Dict): void {
  const form = formOf(document);
  const defaults = document.dict(form?.get('DR'));
  if (!form || !defaults) return;
  for (const appearance of appearancesOf(document, widget).filter(({ dict }) => !dict.has('Resources'))) {
    const shown = readAppearance(document, appearance, defaults);
    if (!shown || shown.text === '') continue;
    if (form.get('DR') === defaults) form.set('DR', document.add(defaults));
    appearance.dict.set('Resources', form.get('DR') ?? null);
  }
}

/** Under NeedAppearances, an appearance may be left from an earlier value, or be a blank for viewers to replace. */
function judge(field: Field, widget: Dict): Verdict {
  const { document, kind } = field;
  const appearance = document.stream(normalAppearance(document, widget));
  if (!appearance) return kind === 'unknown' ? 'good' : 'bad';
  if (!asksForRedrawing(document) || !['text', 'combo', 'list', 'pushButton'].includes(kind)) return 'good';
  const shown = readAppearance(document, appearance, document.dict(formOf(document)?.get('DR')));
  if (!shown || !boxOf(document, appearance.dict.get('BBox'))) return 'bad';
  if (kind === 'pushButton') return shown.paints || shown.text !== '' ? 'good' : 'bad';
  // A list's text does not tell which row is marked.
  if (shown.text === undefined || (kind === 'list' && shown.text !== '')) return 'unread';
  if (kind === 'list' || !showsValue(field, widget, shown)) return 'bad';
  return shown.paints || !frameOf(document, widget).content ? 'good' : 'unframed';
}

function showsValue(field: Field, widget: Dict, { text = '', runs }: Shown): boolean {
  const [value = ''] = field.textsIn(widget);
  const wanted = [displayIn(field, widget).text, ...(field.is('password') ? [] : [value])];
  if (wanted.some((candidate) => lettersOf(candidate) === lettersOf(text) && isSpacedAs(candidate, runs))) return true;
  if (!hasCustomFormat(field)) return false;
  // A script of the form's own may add words, signs and decimal zeros, but the value's digits must be the ones shown.
  const digitsOf = (some: string) => some.replace(/[.,]0{1,2}(?!\d)|(?<=[.,]\d)0(?!\d)|\D/g, '');
  return /\d/.test(value) ? digitsOf(text) === digitsOf(value) : lettersOf(text).includes(lettersOf(value));
}

/** Whether the words are parted at the same letters. A break between runs may be a space, or only a comb's next cell. */
function isSpacedAs(value: string, runs: string[]): boolean {
  if (mayReorder(value)) return true;
  const { length } = lettersOf(value);
  function breaksBetween(parts: string[]): Set<number> {
    let letters = 0;
    return new Set(parts.map((part) => (letters += lettersOf(part).length)).filter((at) => at > 0 && at < length));
  }
  const [wanted, spaces, steps] = [
    breaksBetween(value.split(/\s/)),
    breaksBetween(runs.join('').split(/\s/)),
    breaksBetween(runs),
  ];
  return (
    [...wanted].every((at) => spaces.has(at) || steps.has(at)) &&
    [...spaces].every((at) => wanted.has(at) || steps.has(at))
  );
}

/** Right-to-left text is drawn in another order than it is stored. */
function lettersOf(text: string): string {
  const letters = text.normalize('NFKC').replace(/[\s\0\p{Cf}]/gu, '');
  return mayReorder(letters) ? [...letters].sort().join('') : letters;
}

/** Puts the border and the background, which viewers drew, under an appearance that has only the text. */
function addFrame(document: Document, widget: Dict): void {
  const Text = normalAppearance(document, widget) ?? null;
  const entries = document.dict(Text);
  const [left, bottom, right, top] = boxOf(document, entries?.get('BBox')) ?? [0, 0, 0, 0];
  const frame = frameOf(document, widget);
  const fits = frame.matrix[0] === 1 && Math.hypot(left, bottom, right - frame.width, top - frame.height) <= 1;
  if (!fits || entries?.get('Subtype') !== 'Form') return;
  const framed = addAppearance(document, frame, '/Tx BMC /Text Do EMC', dict({ XObject: dict({ Text }) }));
  widget.set('AP', new Map(document.dict(widget.get('AP'))).set('N', framed));
}
