import { digestOf } from '../../../pki/verify/algorithms.ts';
import { Flaw } from '../../../pki/verify/flaw.ts';
import { isStream, type PdfObject, type PdfReader, type PdfStream } from '../../file/reader.ts';
import { asDict, asNumber, type Dict, type PdfValue, Ref, Verbatim } from '../../syntax/objects.ts';

type Pair = [before: PdfValue | undefined, after: PdfValue | undefined];

/** Objects that were renumbered or written inline can be paired in endless ways. */
const MOST_MOVED = 100_000;

export function forbidden(what: string): Flaw {
  return new Flaw(`After signing, ${what}.`);
}

/** Compares values of a signed revision with those of the latest, together with all that they refer to. */
export class Comparison {
  readonly before: PdfReader;
  readonly after: PdfReader;
  readonly #apart: ReadonlySet<number>;
  readonly #equal = new Set<number>();
  #moved = 0;

  /** The dictionaries in `apart` have rules of their own, so references to them are not followed. */
  constructor(before: PdfReader, after: PdfReader, apart: ReadonlySet<number>) {
    this.before = before;
    this.after = after;
    this.#apart = apart;
  }

  same(...pair: Pair): boolean {
    const entered = new Set<number>();
    const pending = [pair];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [before, after] = next;
      const hasRef = before instanceof Ref || after instanceof Ref;
      if (!(hasRef ? this.#follow(next, entered, pending) : matches(next, pending))) return false;
    }
    for (const number of entered) this.#equal.add(number);
    return true;
  }

  /** The keys whose values differ. */
  differences(before: Dict | undefined, after: Dict | undefined, ignored: readonly string[] = []): string[] {
    return keysOf(before, after).filter(
      (key) => !ignored.includes(key) && !this.same(before?.get(key), after?.get(key)),
    );
  }

  /** The dictionary that each revision has under `key`. */
  dicts(before: Dict | undefined, after: Dict | undefined, key: string): [Dict | undefined, Dict | undefined] {
    return [asDict(this.before.resolve(before?.get(key))), asDict(this.after.resolve(after?.get(key)))];
  }

  #follow([before, after]: Pair, entered: Set<number>, pending: Pair[]): boolean {
    const [old, current] = [objectAt(this.before, before), objectAt(this.after, after)];
    if (old && old.ref.number === current?.ref.number) {
      const { number } = old.ref;
      const isApart = this.#apart.has(number) && !isStream(old) && !isStream(current);
      if (isApart || this.#equal.has(number) || entered.has(number)) return true;
      entered.add(number);
    } else if ((old || current) && ++this.#moved > MOST_MOVED) throw forbidden('too much was rearranged to compare');

    if (old?.span || current?.span) {
      if (!old || !current || !isStream(old) || !isStream(current) || !this.#sameData(old, current)) return false;
    }
    const inline = (value: PdfValue | undefined) => (value instanceof Ref ? null : value);
    pending.push([old ? old.value : inline(before), current ? current.value : inline(after)]);
    return true;
  }

  #sameData(before: PdfStream, after: PdfStream): boolean {
    if (before.span.start === after.span.start && before.span.end === after.span.end) return true;
    return digestOf('sha256', this.before.data(before).chunks).equals(
      digestOf('sha256', this.after.data(after).chunks),
    );
  }
}

/** To a viewer, a reference with the wrong generation names nothing (ISO 32000-2 §7.3.10). */
export function objectAt(reader: PdfReader, value: PdfValue | undefined): PdfObject | undefined {
  const object = value instanceof Ref ? reader.object(value.number) : undefined;
  return value instanceof Ref && object?.ref.generation === value.generation ? object : undefined;
}

/** Whether two direct values have the same form. Their members are added to `pending`. */
function matches([before = null, after = null]: Pair, pending: Pair[]): boolean {
  if (before instanceof Map && after instanceof Map) {
    for (const key of keysOf(before, after)) pending.push([before.get(key), after.get(key)]);
    return true;
  }
  if (Array.isArray(before) && Array.isArray(after)) {
    for (const [index, member] of before.entries()) pending.push([member, after[index]]);
    return before.length === after.length;
  }
  if (Buffer.isBuffer(before) && Buffer.isBuffer(after)) return before.equals(after);
  if (before instanceof Verbatim && after instanceof Verbatim && before.text === after.text) return true;
  return (asNumber(before) ?? before) === (asNumber(after) ?? after);
}

function keysOf(before: Dict | undefined, after: Dict | undefined): string[] {
  return [...new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])];
}
