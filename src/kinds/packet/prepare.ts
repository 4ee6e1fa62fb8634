import { completeAnnotations } from '../../core/pdf/annotations/complete.ts';
import { noteRewritingLosses } from '../../core/pdf/compose/losses.ts';
import { pagesOf } from '../../core/pdf/document/pages.ts';
import { completeAppearances } from '../../core/pdf/forms/complete.ts';
import { fieldsOf, formOf } from '../../core/pdf/forms/fields.ts';
import { fillForm } from '../../core/pdf/forms/fill.ts';
import { flattenForm } from '../../core/pdf/forms/flatten.ts';
import { removeSignatures } from '../../core/pdf/forms/remove.ts';
import type { FormValue } from '../../core/pdf/forms/values.ts';
import type { Lose } from '../../core/pdf/loss.ts';
import type { Typeface } from '../../core/pdf/text/typeface.ts';
import { Typesetter } from '../../core/pdf/text/typesetter.ts';
import type { Opened } from './sources.ts';

/** Makes a document that is to be rewritten look the same in every viewer. Gives what `fillForm` gives. */
export function prepareSource(
  { document, found }: Opened,
  { values, flatten }: { values: Record<string, FormValue>; flatten: boolean },
  typeface: Typeface,
  lose: Lose,
): Map<string, string> {
  noteRewritingLosses(document, found.losses, lose);
  const pages = pagesOf(document);
  if (!formOf(document) && !pages.some(({ dict }) => dict.has('Annots'))) return new Map();
  if (found.losses.includes('signature')) removeSignatures(document);
  const filled = fillForm(document, values, typeface, lose);
  const typesetter = new Typesetter(document, typeface);
  if (flatten) flattenForm(document, typeface, lose);
  else completeAppearances(document, fieldsOf(document), typesetter, { lose });
  completeAnnotations(document, pages, typesetter, lose);
  typesetter.finish();
  return filled;
}
