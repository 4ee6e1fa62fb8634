import { Copier } from '../document/copier.ts';
import { Document } from '../document/document.ts';
import { pagesOf, setPages } from '../document/pages.ts';

export function merge(documents: Document[]): Document {
  const result = new Document();
  const pages = documents.flatMap((document) => {
    const copier = new Copier(document, result);
    return pagesOf(document).map((page) => {
      const ref = result.add(null);
      copier.redirect(page.ref, ref);
      const dict = copier.copy(new Map([...page.dict].filter(([key]) => key !== 'Parent')));
      result.set(ref, dict);
      return { ref, dict };
    });
  });
  setPages(result, pages);
  return result;
}
