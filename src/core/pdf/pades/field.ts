import type { Document } from '../document/document.ts';
import { type Dict, dict, type Ref } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import { Entries } from './entries.ts';
import { placeInvisibly, placeVisibly, type Visible } from './placement.ts';
import type { Survey } from './survey.ts';
import { tagWidget } from './tag.ts';

/** ISO 32000-2 table 167. */
const PRINTED_AND_LOCKED = 4 | 128;
/** Table 225. */
const SIGNED_AND_APPEND_ONLY = 1 | 2;
const DESCRIPTIONS = { Signature: 'Digital signature', Timestamp: 'Document timestamp' };

interface Field {
  kind: keyof typeof DESCRIPTIONS;
  /** The signature dictionary. */
  value: Ref;
  visible?: Visible;
}

/** Adds a signed field and its widget, as one object (§12.7.5.5). */
export function addField(document: Document, survey: Survey, { kind, value, visible }: Field): void {
  const { names, isSigned } = survey;
  const { page, rectangle, appearance } = visible ? placeVisibly(document, visible) : placeInvisibly(document, survey);
  const description = textString(DESCRIPTIONS[kind]);
  const widget: Dict = dict({
    FT: 'Sig',
    T: textString(freeName(kind, names)),
    TU: description,
    V: value,
    Type: 'Annot',
    Subtype: 'Widget',
    F: PRINTED_AND_LOCKED,
    P: page.holder,
    Rect: rectangle,
  });
  if (appearance) widget.set('AP', dict({ N: appearance }));
  const ref = document.add(widget);
  // Not appended in place, since pages may share one array.
  page.set('Annots', [...page.list('Annots'), ref]);

  const catalog = Entries.catalogOf(document);
  const form = catalog.enter('AcroForm');
  form.append('Fields', ref);
  if (form.get('SigFlags') !== SIGNED_AND_APPEND_ONLY) form.set('SigFlags', SIGNED_AND_APPEND_ONLY);

  // Validators take a change to the tags as tampering, and an earlier signature matters more.
  const structure = isSigned ? undefined : Entries.at(document, catalog.get('StructTreeRoot'));
  if (!structure) return;
  if (!page.get('Tabs')) page.set('Tabs', 'S');
  if (visible)
    widget.set('Contents', description).set('StructParent', tagWidget(structure, ref, page.holder, description));
}

function freeName(stem: string, taken: Survey['names']): string {
  let number = 1;
  while (taken.has(`${stem}${number}`)) number++;
  return `${stem}${number}`;
}
