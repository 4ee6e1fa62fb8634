import type { Document } from '../document/document.ts';
import type { Page } from '../document/pages.ts';
import type { Dict, Ref } from '../syntax/objects.ts';
import { lendResourcesToForms, movedPatterns, type Shrink } from './shrink.ts';

const CATEGORIES = ['Font', 'XObject', 'ExtGState'] as const;

/** What the stamps use, all under one name. */
export type Additions = Partial<Record<(typeof CATEGORIES)[number], Ref>>;

/** A resource name that no page uses. */
export function freeName(document: Document, pages: Page[]): string {
  const categories = pages.flatMap(({ dict: page }) => {
    const resources = document.dict(page.get('Resources'));
    return CATEGORIES.flatMap((category) => document.dict(resources?.get(category)) ?? []);
  });
  for (let number = 1; ; number++) {
    const name = `Brand${number}`;
    if (!categories.some((category) => category.has(name))) return name;
  }
}

/** Gives pages what their stamps need. No dictionary is changed in place, and those that were shared stay shared. */
export class PageResources {
  readonly #document: Document;
  readonly #name: string;
  readonly #additions: Additions;
  readonly #variants = new Map<Dict | undefined, Map<string, Ref>>();

  constructor(document: Document, name: string, additions: Additions) {
    this.#document = document;
    this.#name = name;
    this.#additions = additions;
  }

  extend(page: Dict, shrink: Shrink | undefined): void {
    const document = this.#document;
    const original = document.dict(page.get('Resources'));
    const resources: Dict = new Map(original);
    for (const [category, addition] of Object.entries(this.#additions)) {
      const own = document.dict(resources.get(category));
      const extended = this.#variant(own, category, () => new Map(own).set(this.#name, addition));
      resources.set(category, extended);
    }
    const patterns = document.dict(resources.get('Pattern'));
    if (original && patterns?.size && shrink) {
      lendResourcesToForms(document, original);
      const moved = this.#variant(patterns, JSON.stringify(shrink), () => movedPatterns(document, patterns, shrink));
      resources.set('Pattern', moved);
    }
    page.set('Resources', resources);
  }

  #variant(original: Dict | undefined, kind: string, make: () => Dict): Ref {
    const variants = this.#variants.get(original) ?? new Map<string, Ref>();
    const variant = variants.get(kind) ?? this.#document.add(make());
    this.#variants.set(original, variants.set(kind, variant));
    return variant;
  }
}
