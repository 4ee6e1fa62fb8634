import { Copier } from '../../document/copier.ts';
import type { Document } from '../../document/document.ts';
import { type Page, pagesOf } from '../../document/pages.ts';
import type { Lose } from '../../loss.ts';
import { type Dict, type PdfValue, Ref } from '../../syntax/objects.ts';
import { collectDicts, picked } from '../graph.ts';
import { noteCatalogOmissions, noteOmissions } from '../losses.ts';

/** A document's copy inside the result, which a merge is free to change. */
export interface Input {
  catalog: Dict;
  info: Dict | undefined;
  pages: Page[];
  /** Every dictionary in the copy, once. */
  dicts: Dict[];
  lose: Lose;
}

interface Role {
  isFirst: boolean;
  /** Whether it is the only document, not counting a cover. */
  isAlone: boolean;
  lose: Lose;
}

/** Perms, DSS and NeedsRendering are not here: they serve signatures and XFA. */
const CATALOG = [
  ...['AcroForm', 'AF', 'Dests', 'Extensions', 'Lang', 'MarkInfo', 'Metadata', 'Names', 'OCProperties'],
  ...['Outlines', 'OutputIntents', 'PageLabels', 'PageLayout', 'PageMode', 'StructTreeRoot', 'Threads'],
  ...['Requirements', 'URI', 'ViewerPreferences'],
];
/** These speak for a whole file, so only a document that is alone in it keeps them. */
export const WHOLE_FILE = ['Collection', 'AA'];
export const NAME_TREES = ['JavaScript', 'AP', 'Pages', 'Templates', 'AlternatePresentations', 'Renditions'];

export function importInto(result: Document, source: Document, { isFirst, isAlone, lose }: Role): Input {
  const kept = [...CATALOG, ...(isAlone ? WHOLE_FILE : []), ...(isFirst ? ['OpenAction'] : [])];
  const trees = [...NAME_TREES, 'Dests', 'EmbeddedFiles'];
  noteCatalogOmissions(source, kept, lose);
  noteOmissions(source, source.dict(source.catalog.get('Names')), (key) => trees.includes(key), lose);

  const first = result.size;
  const copier = new Copier(source, result);
  for (const ref of [source.trailer.get('Root'), source.catalog.get('Pages')]) {
    if (ref instanceof Ref) copier.redirect(ref, null);
  }
  const pages = copyPages(copier);
  const catalog = copier.copy(picked(source.catalog, kept));
  result.add(catalog);
  const dicts: Dict[] = [];
  for (let number = first; number < result.size; number++) collectDicts(result, new Ref(number), dicts);
  return { catalog, pages, dicts, lose, info: result.dict(copier.copy(source.trailer.get('Info') ?? null)) };
}

function copyPages(copier: Copier): Page[] {
  const pages = pagesOf(copier.from).map((page) => ({ page, ref: copier.to.add(null) }));
  for (const { page, ref } of pages) copier.redirect(page.ref, ref);
  // Pages that inherit their resources hold the same dictionary, which is not to be written once for each.
  const shared = new Map<PdfValue, Ref>();
  const copyOnce = (value: Dict) => {
    const ref = shared.get(value) ?? copier.to.add(copier.copy(value));
    shared.set(value, ref);
    return ref;
  };
  return pages.map(({ page, ref }) => {
    const dict: Dict = new Map();
    for (const [key, value] of page.dict) {
      if (key === 'Resources' && value instanceof Map) dict.set(key, copyOnce(value));
      else if (key !== 'Parent' && key !== 'DPart') dict.set(key, copier.copy(value));
    }
    copier.to.set(ref, dict);
    return { ref, dict };
  });
}
