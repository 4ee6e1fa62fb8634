import type { Document } from '../document/document.ts';
import { pagesOf } from '../document/pages.ts';
import type { Dict } from '../syntax/objects.ts';
import { type Field, fieldsOf, formOf } from './fields.ts';
import { FormTags } from './tags.ts';

export const isSigned = (field: Field): boolean => field.kind === 'signature' && field.entry('V') instanceof Map;

/** A signature that a rewriting breaks must not go on showing who signed, nor leave a field for anyone to sign. */
export function removeSignatures(document: Document): void {
  const all = fieldsOf(document);
  const signed = all.filter(isSigned);
  const widgets = new Set(signed.flatMap((field) => field.widgets));
  for (const { dict: page } of pagesOf(document)) {
    const others = document.list(page.get('Annots')).filter((entry) => !widgets.has(document.dict(entry) as Dict));
    page.set('Annots', others.length > 0 ? others : null);
  }
  const root = document.dict(document.catalog.get('StructTreeRoot'));
  if (root) new FormTags(document, root).finish(widgets);
  removeFields(
    document,
    signed,
    all.filter((field) => !isSigned(field)),
  );
}

/** Takes fields out of the form, once their widgets are off the pages. */
export function removeFields(document: Document, fields: Field[], kept: Field[]): void {
  const nodesOf = (some: Field[]) => some.flatMap(({ lineage, widgets }) => [...lineage, ...widgets]);
  const staying = new Set<Dict | undefined>(nodesOf(kept));
  const prune = (node: Dict | undefined, key: string) => {
    if (!node?.has(key)) return;
    const kids = document.list(node.get(key)).filter((kid) => staying.has(document.dict(kid)));
    node.set(key, kids);
  };
  const form = formOf(document);
  for (const key of ['Fields', 'CO']) prune(form, key);
  for (const node of staying) prune(node, 'Kids');
  // An action may still refer to a field, and would keep its value in the file.
  for (const node of nodesOf(fields)) if (!staying.has(node)) node.clear();
  for (const key of ['XFA', 'SigFlags']) form?.delete(key);
  for (const key of ['Perms', 'NeedsRendering']) document.catalog.delete(key);
  if (kept.length === 0) document.catalog.delete('AcroForm');
}
