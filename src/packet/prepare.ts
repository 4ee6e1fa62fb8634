import { completeAnnotations } from '../pdf/annotations/complete.ts';
import { noteRewritingLosses } from '../pdf/compose/losses.ts';
import { pagesOf } from '../pdf/document/pages.ts';
import { completeAppearances } from '../pdf/forms/complete.ts';
import { fieldsOf, formOf } from '../pdf/forms/fields.ts';
import { fillForm } from '../pdf/forms/fill.ts';
import { flattenForm } from '../pdf/forms/flatten.ts';
import { removeSignatures } from '../pdf/forms/remove.ts';
import type { Lose } from '../pdf/loss.ts';
import type { Typeface } from '../pdf/text/typeface.ts';
import { Typesetter } from '../pdf/text/typesetter.ts';
import type { Packet } from './schema.ts';
import type { Opened } from './sources.ts';

/** Makes a document that is to be rewritten look the same in every viewer. Gives what `fillForm` gives. */
export function prepareSource(
  { document, found }: Opened,
  { fields, flatten }: Pick<Packet, 'fields' | 'flatten'>,
  typeface: Typeface,
  lose: Lose,
): Map<string, string> {
  noteRewritingLosses(document, found.losses, lose);
  const pages = pagesOf(document);
  if (!formOf(document) && !pages.some(({ dict }) => dict.has('Annots'))) return new Map();
  if (found.losses.includes('signature')) removeSignatures(document);
  const filled = fillForm(document, fields, typeface, lose);
  const typesetter = new Typesetter(document, typeface);
  if (flatten) flattenForm(document, typeface, lose);
  else completeAppearances(document, fieldsOf(document), typesetter, { lose });
  completeAnnotations(document, pages, typesetter, lose);
  typesetter.finish();
  return filled;
}
