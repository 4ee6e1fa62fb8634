import type { Document } from '../document/document.ts';
import { pagesOf, setPages } from '../document/pages.ts';
import { merge } from './merge.ts';

export function extract(document: Document, pages: number[]): Document {
  const result = merge([document]);
  const all = pagesOf(result);
  setPages(
    result,
    pages.flatMap((index) => all[index] ?? []),
  );
  return result;
}
