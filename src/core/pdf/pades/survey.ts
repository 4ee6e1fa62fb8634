import { reachable } from '../compose/graph.ts';
import type { Document } from '../document/document.ts';
import { formOf } from '../forms/fields.ts';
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
  const fields = reachable(document, document.dicts(formOf(document)?.get('Fields')), 'Kids');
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
