import type { Document } from '../document/document.ts';
import { fieldsOf, formOf } from '../forms/fields.ts';

type Loss = 'xfa' | 'signature';

/** What neither a merge nor a part of this document can keep. */
export function lossesOf(document: Document): Loss[] {
  const form = formOf(document);
  if (!form) return [];
  const fields = fieldsOf(document);
  const losses: Loss[] = [];
  // A static XFA form is also an ordinary form, which is kept. A dynamic one has only a page that says "Please wait".
  const isDynamic = document.resolve(document.catalog.get('NeedsRendering')) === true || fields.length === 0;
  if (isDynamic && document.resolve(form.get('XFA')) !== null) losses.push('xfa');
  if (fields.some((field) => field.kind === 'signature' && field.entry('V') instanceof Map)) losses.push('signature');
  return losses;
}
