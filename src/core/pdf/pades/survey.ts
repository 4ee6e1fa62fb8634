import type { Document } from '../document/document.ts';
import type { Dict } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';

/** What a new signature has to respect. */
export interface Survey {
  /** The partial names of all fields. */
  names: Set<string | undefined>;
  isSigned: boolean;
  /** Whether a signature allows no changes at all. */
  isFrozen: boolean;
}

export function surveyForm(document: Document): Survey {
  const fields = fieldsOf(document);
  const signed = fields.filter((field) => document.dict(field.get('V'))?.has('ByteRange'));
  const certification = document.dict(document.dict(document.catalog.get('Perms'))?.get('DocMDP'));
  const signatures = [certification, ...signed.map((field) => document.dict(field.get('V')))];
  // ISO 32000-2 §12.8.2.2 and §12.7.5.5: a certification sets the permissions, and a field's lock can narrow them.
  const restrictions = [
    ...signatures
      .flatMap((signature) => document.list(signature?.get('Reference')))
      .map((reference) => document.dict(reference)?.get('TransformParams')),
    ...signed.map((field) => field.get('Lock')),
  ];
  return {
    names: new Set(fields.map((field) => textOf(document.resolve(field.get('T'))))),
    isSigned: signatures.some(Boolean),
    isFrozen: restrictions.some((restriction) => document.number(document.dict(restriction)?.get('P')) === 1),
  };
}

function fieldsOf(document: Document): Dict[] {
  // A set's iteration reaches what is added meanwhile, and only once.
  const nodes = new Set([document.dict(document.catalog.get('AcroForm'))]);
  for (const node of nodes) {
    for (const kid of document.list(node?.get('Fields') ?? node?.get('Kids'))) nodes.add(document.dict(kid));
  }
  return [...nodes].slice(1).filter((field) => field !== undefined);
}
