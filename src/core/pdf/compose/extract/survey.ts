import type { Document } from '../../document/document.ts';

/**
 * Gives a function that makes something of a document once. A split asks for every part, and must not walk the whole
 * document each time. The document is not changed once its first part has been made.
 */
export function surveyed<Found>(make: (document: Document) => Found): (document: Document) => Found {
  const known = new WeakMap<Document, Found>();
  return (document) => {
    if (!known.has(document)) known.set(document, make(document));
    return known.get(document) as Found;
  };
}

/** Items in their order, which can be found by the objects that they are on or lead to. */
export class Index<Item> {
  readonly #byOwner = new Map<unknown, [position: number, item: Item][]>();

  constructor(items: Item[], ownersOf: (item: Item) => unknown[]) {
    for (const [position, item] of items.entries())
      for (const owner of ownersOf(item))
        if (!this.#byOwner.get(owner)?.push([position, item])) this.#byOwner.set(owner, [[position, item]]);
  }

  /** Each once, in their order. */
  of(owners: Iterable<unknown>): Item[] {
    const found = new Map([...owners].flatMap((owner) => this.#byOwner.get(owner) ?? []));
    return [...found].sort(([a], [b]) => a - b).map(([, item]) => item);
  }
}
