import { type Dict, dict, type PdfValue } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import { setUnlessEmpty } from '../graph.ts';
import { destinationOf, resolveDestination } from './destinations.ts';
import type { Excerpt } from './excerpt.ts';

/** The actions that a part keeps (ISO 32000-2 §12.6.4), each with the entries that are plain data. */
const ACTIONS = new Map<PdfValue, string[]>([
  ['GoTo', []],
  ['GoToR', ['F', 'D', 'NewWindow']],
  ['URI', ['URI', 'IsMap']],
  ['Named', ['N']],
  ['JavaScript', ['JS']],
  ['ResetForm', ['Flags']],
  ['SubmitForm', ['F', 'Flags', 'CharSet']],
  ['Hide', ['H']],
  ['SetOCGState', ['PreserveRB']],
]);
const TARGETS: Record<string, string> = { ResetForm: 'Fields', SubmitForm: 'Fields', Hide: 'T', SetOCGState: 'State' };
const LONGEST_SEQUENCE = 64;

/** Translates destinations and actions, and drops those that lead out of the part. */
export class Links {
  /** The full names of the fields that the part has. */
  readonly fieldNames = new Set<string>();
  readonly #excerpt: Excerpt;

  constructor(excerpt: Excerpt) {
    this.#excerpt = excerpt;
  }

  leadsAway(holder: Dict): boolean {
    const destination = destinationOf(this.#excerpt.from, holder);
    return destination !== undefined && !this.explicit(destination);
  }

  /** A page of the part and a view of it (§12.3.2.2). */
  explicit(destination: PdfValue | undefined): PdfValue[] | undefined {
    const [source, ...view] = resolveDestination(this.#excerpt.from, destination);
    const kept = source instanceof Map && this.#excerpt.kept.get(source);
    return kept
      ? [kept.ref, ...view.map((entry) => (entry instanceof Map || Array.isArray(entry) ? null : entry))]
      : undefined;
  }

  /** A name stays a name. */
  destination(destination: PdfValue | undefined): PdfValue | undefined {
    const [explicit, given] = [this.explicit(destination), this.#excerpt.from.resolve(destination)];
    return explicit && (typeof given === 'string' || Buffer.isBuffer(given)) ? given : explicit;
  }

  /** An action and those that follow it, as far as they are kept. */
  action(value: PdfValue | undefined): Dict | undefined {
    const { from } = this.#excerpt;
    const sequence = new Set<Dict>();
    const pending = from.dicts(value).slice(0, 1);
    for (let next = pending.pop(); next && sequence.size < LONGEST_SEQUENCE; next = pending.pop()) {
      if (!sequence.has(next))
        pending.push(...from.dicts(from.list(next.get('Next')).slice(0, LONGEST_SEQUENCE)).reverse());
      sequence.add(next);
    }
    const [first, ...rest] = [...sequence].flatMap((action) => this.#single(action) ?? []);
    if (first) setUnlessEmpty(first, 'Next', rest);
    return first;
  }

  #single(source: Dict): Dict | undefined {
    const { from } = this.#excerpt;
    const type = from.resolve(source.get('S'));
    const keys = ACTIONS.get(type);
    if (!keys) {
      this.#excerpt.lose('actions');
      return undefined;
    }
    const action = this.#excerpt.copyEntries(source, keys, dict({ S: type }));
    if (type === 'GoTo') {
      const destination = this.destination(source.get('D'));
      if (destination === undefined) this.#excerpt.lose('navigation');
      return destination === undefined ? undefined : action.set('D', destination);
    }
    const key = TARGETS[String(type)];
    if (key && source.has(key))
      action.set(
        key,
        from.list(source.get(key)).flatMap((target) => this.#target(target) ?? []),
      );
    return action;
  }

  /** A field, an annotation or a layer that the part has, or what to do with the layers after it. */
  #target(value: PdfValue): PdfValue | undefined {
    const target = this.#excerpt.from.resolve(value);
    if (Buffer.isBuffer(target)) return this.fieldNames.has(textOf(target) ?? '') ? target : undefined;
    return typeof target === 'string' ? target : this.#excerpt.find(value);
  }
}
