import type { PdfReader } from '../file/reader.ts';
import { catalogOf } from '../file/structure.ts';
import { asDict, asList, asNumber, type Dict, type PdfValue } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';
import type { SignedField } from './fields.ts';

/** ISO 32000-2 §12.8.2.2, table 257. */
export type Permission = 1 | 2 | 3;

export interface Permissions {
  permission: Permission;
  isLocked(fieldName: string): boolean;
}

/** What a signature certifies the document for, if it does. */
export function certificationOf(reader: PdfReader, signature: PdfValue | undefined): Permission | null {
  const [parameters] = transforms(reader, signature, 'DocMDP');
  return parameters ? (permissionIn(reader, parameters) ?? 2) : null;
}

/** The strictest of the document's certification and the signature's own locks (§12.7.5.5 and §12.8.2.4). */
export function permissionsOf(revision: PdfReader, { dict, signature }: SignedField): Permissions {
  const certifier = asDict(revision.resolve(catalogOf(revision).get('Perms')))?.get('DocMDP');
  const lock = asDict(revision.resolve(dict.get('Lock')));
  const locks = [...transforms(revision, signature, 'FieldMDP'), ...(lock ? [lock] : [])];
  const stated = [
    certificationOf(revision, certifier),
    certificationOf(revision, signature),
    ...locks.map((each) => permissionIn(revision, each)),
  ];
  return {
    permission: ([1, 2] as const).find((permission) => stated.includes(permission)) ?? 3,
    isLocked: (name) => locks.some((each) => covers(revision, each, name)),
  };
}

function transforms({ resolve }: PdfReader, signature: PdfValue | undefined, method: string): Dict[] {
  return asList(resolve(asDict(resolve(signature))?.get('Reference')))
    .map((reference) => asDict(resolve(reference)))
    .filter((reference) => resolve(reference?.get('TransformMethod')) === method)
    .map((reference) => asDict(resolve(reference?.get('TransformParams'))) ?? new Map());
}

function permissionIn({ resolve }: PdfReader, parameters: Dict): Permission | undefined {
  const stated = asNumber(resolve(parameters.get('P')));
  if (stated === undefined) return undefined;
  return stated === 2 || stated === 3 ? stated : 1;
}

function covers({ resolve }: PdfReader, lock: Dict, name: string): boolean {
  const listed = asList(resolve(lock.get('Fields'))).map((field) => textOf(resolve(field)));
  const isListed = listed.some((field) => name === field || name.startsWith(`${field}.`));
  const action = resolve(lock.get('Action'));
  return action === 'All' || (action === 'Include' && isListed) || (action === 'Exclude' && !isListed);
}
