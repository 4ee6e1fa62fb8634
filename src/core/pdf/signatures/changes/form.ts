import type { PdfReader } from '../../file/reader.ts';
import { asDict, asList, asNumber } from '../../syntax/objects.ts';
import type { FormNode } from '../fields.ts';
import { TIMESTAMP } from '../integrity.ts';
import type { Permissions } from '../permissions.ts';
import type { Change } from '../report.ts';
import { type Comparison, forbidden } from './comparison.ts';

/** The entries of a field or widget that filling it in may set (ISO 32000-2 §12.7.4 and §12.5.6.19). */
const FILLED = ['V', 'RV', 'I', 'AP', 'AS', 'DA', 'MK', 'M', 'Ff'];
const SIGNED = [...FILLED, 'F', 'Lock'];

const identityOf = ({ number, name }: FormNode) => number ?? name;

export function* fieldChanges(
  comparison: Comparison,
  before: FormNode[],
  after: FormNode[],
  { isLocked }: Permissions,
): Generator<Change> {
  const remaining = new Map(after.map((node) => [identityOf(node), node]));
  if (remaining.size < after.length && after.length !== before.length) throw forbidden('a form field was duplicated');
  for (const old of before) {
    const current = remaining.get(identityOf(old));
    if (current?.name !== old.name || current.type !== old.type) throw forbidden('a form field was removed or renamed');
    const keys = comparison.differences(old.dict, current.dict, ['Kids']);
    if (keys.length === 0) continue;
    // Locking a field sets its read-only flag.
    if (isLocked(old.name) && keys.some((key) => key !== 'Ff')) throw forbidden('a locked form field was changed');
    yield old.type === 'Sig' ? signing(comparison, old, current, keys) : filling(comparison, old, current, keys);
  }

  const known = new Set(before.map(identityOf));
  const names = new Set(before.map(({ name }) => name));
  for (const node of after.filter((each) => !known.has(identityOf(each)))) {
    if (names.has(node.name)) throw forbidden('a form field was duplicated');
    yield* addition(comparison.after, node);
  }
}

function filling(comparison: Comparison, old: FormNode, current: FormNode, keys: string[]): Change {
  if (keys.some((key) => !FILLED.includes(key))) throw forbidden('a form field was changed in more than its value');
  // A new look for an old value shows something that the form does not hold.
  const isRedrawn = old.dict.has('AP') && keys.includes('AP') && comparison.same(old.value, current.value);
  return isRedrawn ? 'annotations' : 'form_filling';
}

function signing({ before, after }: Comparison, old: FormNode, current: FormNode, keys: string[]): Change {
  if (before.resolve(old.value) !== null) throw forbidden('a signature was changed');
  if (keys.some((key) => !SIGNED.includes(key)))
    throw forbidden('a signature field was changed in more than its value');
  if (!isVisible(after, current)) return kindOf(after, current);
  return after.resolve(current.value) === null ? 'annotations' : 'signature';
}

function* addition(reader: PdfReader, node: FormNode): Generator<Change> {
  const isGroup = node.dict.has('Kids') && !node.dict.has('Rect') && node.type === null;
  if (node.dict.has('A') || node.dict.has('AA')) throw forbidden('a form field with an action was added');
  if (isGroup) return;
  if (node.type !== 'Sig') throw forbidden('a form field was added');
  const subtype = reader.resolve(node.dict.get('Subtype')) ?? 'Widget';
  if (subtype !== 'Widget') throw forbidden('a signature field was added that is not a widget');
  yield kindOf(reader, node);
  // The signed revision had no place for it, so it can cover the page as any annotation can.
  if (isVisible(reader, node)) yield 'annotations';
}

function kindOf({ resolve }: PdfReader, { value }: FormNode): Change {
  return resolve(asDict(resolve(value))?.get('SubFilter')) === TIMESTAMP ? 'timestamp' : 'signature';
}

function isVisible({ resolve }: PdfReader, { dict }: FormNode): boolean {
  const [left, bottom, right, top] = asList(resolve(dict.get('Rect'))).map((side) => asNumber(resolve(side)));
  return left !== right && bottom !== top;
}
