import type { Document } from '../document/document.ts';
import { pagesOf } from '../document/pages.ts';
import { completeAppearances } from '../forms/complete.ts';
import { asksForRedrawing, fieldsOf } from '../forms/fields.ts';
import type { Lose } from '../loss.ts';
import { Ref } from '../syntax/objects.ts';
import type { Typeface } from '../text/typeface.ts';
import { Typesetter } from '../text/typesetter.ts';
import { Entries } from './entries.ts';

// A viewer that is asked to redraw a form shows other values than another does, and may draw no signature.

/** Draws, as part of an update, the fields that viewers were asked to draw. Gives whether there were any. */
export function settleForm(document: Document, typeface: Typeface, lose: Lose): boolean {
  if (!asksForRedrawing(document)) return false;
  const annotations = pagesOf(document).flatMap((page) => {
    const list = page.dict.get('Annots');
    return document.list(list).map((entry) => {
      const dict = document.dict(entry);
      const holder = [entry, list].find((value) => value instanceof Ref) ?? page.ref;
      return { dict, holder, look: dict?.get('AP'), state: dict?.get('AS') };
    });
  });
  const typesetter = new Typesetter(document, typeface);
  completeAppearances(document, fieldsOf(document), typesetter, { lose });
  typesetter.finish();
  const drawn = annotations.filter(({ dict, look, state }) => dict?.get('AP') !== look || dict?.get('AS') !== state);
  for (const { holder } of drawn) document.changed.set(holder.number, holder);
  endRedrawing(document);
  return drawn.length > 0;
}

export function endRedrawing(document: Document): void {
  Entries.catalogOf(document).enter('AcroForm').delete('NeedAppearances');
}
