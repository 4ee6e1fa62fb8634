import { invalid } from '../../core/errors.ts';
import type { Fields } from '../../core/letters/scope.ts';
import { didYouMean } from '../../core/nearest.ts';
import type { Document } from '../../core/pdf/document/document.ts';
import { fieldsOf } from '../../core/pdf/forms/fields.ts';
import { matchNames } from '../../core/pdf/forms/names.ts';
import { type FormValue, isFillable } from '../../core/pdf/forms/values.ts';

/**
 * The value for each field of a document's form, by the field's own name: the document's, or else the packet's.
 * `shared` has the packet's names that the form knows, and `strays` the document's that it does not.
 */
export function formValuesFor(document: Document, packetFields: Fields, ownFields: Fields = {}) {
  const isGiven = [packetFields, ownFields].some((fields) => Object.keys(fields).length > 0);
  const names = new Set((isGiven ? fieldsOf(document) : []).filter(isFillable).map(({ name }) => name));
  const [shared, own] = [matchNames(names, Object.keys(packetFields)), matchNames(names, Object.keys(ownFields))];
  const entries = (matches: Map<string, string>, fields: Fields) =>
    [...matches].map(([name, given]) => [name, formValueOf(fields[given])] as const);
  const known = new Set(own.values());
  return {
    names,
    values: Object.fromEntries([...entries(shared, packetFields), ...entries(own, ownFields)]),
    shared: [...shared.values()],
    strays: Object.keys(ownFields).filter((name) => !known.has(name)),
  };
}

export function refuseStrays([name]: string[], names: Set<string>): void {
  if (name === undefined) return;
  if (names.size === 0) throw invalid(`It has no form field "${name}", nor any other. Take "fields" off it.`);
  throw invalid(`It has no form field "${name}".${didYouMean(name, names) || ' Inspect the file to list them.'}`);
}

/** The schema has made `{ ".": value }` of each plain item of a list. */
const formValueOf = (value: Fields[string] = null): FormValue =>
  Array.isArray(value) ? value.map((item) => item['.']) : value;
