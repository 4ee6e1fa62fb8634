import type { Document } from '../document/document.ts';

export type Loss = 'xfa' | 'signature';

export function lossesOf(document: Document): Loss[] {
  return document.catalog.get('NeedsRendering') === true ? ['xfa'] : [];
}
