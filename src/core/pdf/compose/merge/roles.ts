import type { Document } from '../../document/document.ts';
import type { Dict } from '../../syntax/objects.ts';
import { Namespace } from './namespace.ts';

/** ISO 32000-1 §14.8.4. A document that remaps one of these must not change it for the others. */
const STANDARD = `Document Part Art Sect Div BlockQuote Caption TOC TOCI Index NonStruct Private P H H1 H2 H3 H4 H5 H6
  L LI Lbl LBody Table TR TH TD THead TBody TFoot Span Quote Note Reference BibEntry Code Link Annot Ruby RB RT RP
  Warichu WT WP Figure Formula Form`.split(/\s+/);
const LONGEST_CHAIN = 32;

/** The merged role map (§14.7.3). A role keeps its name as long as every document means the same by it. */
export class Roles {
  readonly map: Dict = new Map();
  readonly #result: Document;
  readonly #names = new Namespace(STANDARD);

  constructor(result: Document) {
    this.#result = result;
  }

  add(own: Dict | undefined, elements: Dict[]): void {
    const renamer = this.#names.next(own?.keys());
    const renamed = new Map<string, string>();
    for (const role of own?.keys() ?? []) {
      const meaning = this.#meaningOf(role, own);
      if (meaning === role || this.map.get(role) === meaning) continue;
      renamed.set(role, renamer.name(role));
      this.map.set(renamer.name(role), meaning);
    }
    if (renamed.size === 0) return;
    for (const element of elements) {
      const role = this.#result.resolve(element.get('S'));
      // An element in a namespace has that namespace's role map.
      if (typeof role === 'string' && !element.has('NS')) element.set('S', renamed.get(role) ?? role);
    }
  }

  #meaningOf(role: string, own: Dict | undefined): string {
    let meaning = role;
    for (let hops = 0; hops < LONGEST_CHAIN; hops++) {
      const next = this.#result.resolve(own?.get(meaning));
      if (typeof next !== 'string') break;
      meaning = next;
      if (STANDARD.includes(meaning)) break;
    }
    return meaning;
  }
}
