import { type Document, Stream } from '../document/document.ts';
import { type Page, pagesOf } from '../document/pages.ts';
import { ignoreLoss, type Lose } from '../loss.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { completeAppearances } from './complete.ts';
import { drawOnTop, nextMarkOn } from './content.ts';
import { type Field, fieldsOf, formOf } from './fields.ts';
import { placementOf } from './placement.ts';
import { removeFields } from './remove.ts';
import { FormTags } from './tags.ts';
import { exportValueOf, isOnlyPrinted, isVisible, normalAppearance, statesOf } from './widget.ts';

interface Drawing {
  field: Field;
  widget: Dict;
  appearance: Stream;
  placement: string;
}

/** Makes what the fields show part of the pages, and removes them. Signature fields that are yet to be signed stay. */
export function flattenForm(document: Document, typeface: Typeface, lose = ignoreLoss): void {
  const all = fieldsOf(document);
  const awaitsSignature = (field: Field) => field.kind === 'signature' && field.entry('V') === null;
  const fields = all.filter((field) => !awaitsSignature(field));
  const typesetter = new Typesetter(document, typeface);
  completeAppearances(document, all, typesetter, { lose, mustDraw: true });
  typesetter.finish();
  if (fields.length === 0) return;
  for (const field of fields) noteLosses(field, lose);

  const widgets = new Map(fields.flatMap((field) => field.widgets.map((widget) => [widget, field])));
  const root = document.dict(document.catalog.get('StructTreeRoot'));
  const tags = root && new FormTags(document, root);
  for (const page of pagesOf(document)) {
    const drawings = takeWidgets(document, page, widgets);
    if (drawings.length > 0) draw(document, page, drawings, tags);
  }
  tags?.finish(widgets.keys());
  removeFields(document, fields, all.filter(awaitsSignature));
}

/** What a page cannot show of a field: what was hidden or only printed, and what a click on it did. */
function noteLosses(field: Field, lose: Lose): void {
  const { document, widgets } = field;
  if (exportValueOf(field) && !widgets.some((widget) => isVisible(document, widget))) lose('hidden_fields', field.name);
  if (widgets.some((widget) => isOnlyPrinted(document, widget))) lose('hidden_fields', field.name);
  if (widgets.some((widget) => document.dict(widget.get('A')))) lose('actions', field.name);
}

/** Takes the widgets off a page, and gives what they showed. */
function takeWidgets(document: Document, page: Page, widgets: Map<Dict, Field>): Drawing[] {
  const others: PdfValue[] = [];
  const drawings: Drawing[] = [];
  for (const annotation of document.list(page.dict.get('Annots'))) {
    const widget = document.dict(annotation);
    const field = widget && widgets.get(widget);
    if (!field) others.push(annotation);
    else if (isVisible(document, widget)) {
      const appearance = shownBy(document, widget);
      const placement = appearance && placementOf(document, page, widget, appearance);
      if (placement) drawings.push({ field, widget, appearance, placement });
    }
  }
  page.dict.set('Annots', others.length > 0 ? others : null);
  return drawings;
}

/** The present appearance as an XObject, with what it had from being a widget's: a layer and default resources. */
function shownBy(document: Document, widget: Dict): Stream | undefined {
  const states = statesOf(document, widget);
  const state = String(document.resolve(widget.get('AS')));
  const stream = document.stream(states ? states.get(state) : normalAppearance(document, widget));
  if (!stream) return undefined;
  const entries = new Map(stream.dict).set('Type', 'XObject').set('Subtype', 'Form');
  entries.set('Resources', entries.get('Resources') ?? formOf(document)?.get('DR') ?? new Map());
  entries.set('OC', widget.get('OC') ?? entries.get('OC') ?? null);
  return new Stream(entries, stream.data);
}

function draw(document: Document, page: Page, drawings: Drawing[], tags: FormTags | undefined): void {
  // Other pages may share these dictionaries, and must not gain this page's values.
  const resources: Dict = new Map(document.dict(page.dict.get('Resources')));
  const objects: Dict = new Map(document.dict(resources.get('XObject')));
  page.dict.set('Resources', resources.set('XObject', objects));
  const nextMark = tags ? nextMarkOn(document, page) : 0;
  const content = drawings.map(({ field, widget, appearance, placement }) => {
    let name = `Field${objects.size}`;
    while (objects.has(name)) name += 'x';
    objects.set(name, document.add(appearance));
    const drawn = `q ${placement} /${name} Do Q`;
    return tags ? `/Form <</MCID ${tags.mark(page, field, widget, nextMark)}>> BDC ${drawn} EMC` : drawn;
  });
  drawOnTop(document, page, content.join('\n'));
}
