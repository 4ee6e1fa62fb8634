import { Flaw, orFlaw } from '../../pki/verify/flaw.ts';
import { unlessDamaged } from '../damage.ts';
import type { PdfReader } from '../file/reader.ts';
import { asDict, asList, type Dict, type PdfValue, Ref } from '../syntax/objects.ts';
import { textOf } from '../syntax/text.ts';

/** A field or one of its widgets, with what it inherits (ISO 32000-2 §12.7.4). */
export interface FormNode {
  /** Absent if it is written into its parent. */
  number: number | undefined;
  dict: Dict;
  name: string;
  type: PdfValue;
  value: PdfValue;
}

export interface SignedField extends FormNode {
  /** The signature dictionary (§12.8.1). */
  signature: Dict;
}

/** A name grows with the depth of the tree, which a file chooses. */
const LONGEST_NAME = 1000;

export function hasSignatures(reader: PdfReader): boolean {
  return signedFields(reader).length > 0;
}

export function signedFields(reader: PdfReader): SignedField[] {
  return formNodes(reader).flatMap((node) => {
    if (node.type !== 'Sig' || !node.dict.has('V')) return [];
    // A value that cannot be read is a broken signature, not an absent one.
    const value = orFlaw(() => reader.resolve(node.value));
    const signature = value instanceof Flaw ? new Map() : asDict(value);
    return signature ? [{ ...node, signature }] : [];
  });
}

/** The field tree, level by level, without its damaged parts. */
export function formNodes(reader: PdfReader): FormNode[] {
  const entry = (owner: PdfValue, key: string) =>
    unlessDamaged(() => reader.resolve(asDict(reader.resolve(owner))?.get(key))) ?? null;
  const nodes: FormNode[] = [];
  const seen = new Set<number>();
  const isNew = (value: PdfValue | undefined) =>
    !(value instanceof Ref) || (!seen.has(value.number) && Boolean(seen.add(value.number)));

  const form = entry(entry(reader.trailer, 'Root'), 'AcroForm');
  const pending: { kid: PdfValue; parent?: FormNode }[] = asList(entry(form, 'Fields')).map((kid) => ({ kid }));
  for (const { kid, parent } of pending) {
    const dict = isNew(kid) && asDict(unlessDamaged(() => reader.resolve(kid)));
    if (!dict) continue;
    const node = {
      number: kid instanceof Ref ? kid.number : undefined,
      dict,
      name: [parent?.name, textOf(entry(dict, 'T'))].filter(Boolean).join('.').slice(0, LONGEST_NAME),
      type: entry(dict, 'FT') ?? parent?.type ?? null,
      value: dict.get('V') ?? parent?.value ?? null,
    };
    nodes.push(node);
    if (isNew(dict.get('Kids'))) for (const kid of asList(entry(dict, 'Kids'))) pending.push({ kid, parent: node });
  }
  return nodes;
}
