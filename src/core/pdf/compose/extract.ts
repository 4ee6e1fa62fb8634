import { invalid } from '../../errors.ts';
import type { Document } from '../document/document.ts';
import type { Page } from '../document/pages.ts';
import { ignoreLoss } from '../loss.ts';
import { copyDescription } from './extract/description.ts';
import { allPages } from './extract/destinations.ts';
import { Excerpt } from './extract/excerpt.ts';
import { copyForm, dropBrokenCalculations } from './extract/form.ts';
import { copyLayers } from './extract/layers.ts';
import { Links } from './extract/links.ts';
import { copyActions, copyDestinations, copyLabels, copyOutline } from './extract/navigation.ts';
import { copyPages } from './extract/pages.ts';
import { copyTags } from './extract/tags.ts';

/**
 * A new document of the pages at these indexes, counted from 0, with nothing of the others. Each step copies only what
 * it lists. The later ones keep only what refers to something that the earlier ones copied.
 */
export function extract(document: Document, pages: number[], lose = ignoreLoss): Document {
  const all = allPages(document);
  const excerpt = new Excerpt(document, chosen(all, pages), lose);
  const links = new Links(excerpt);
  copyPages(excerpt, links);
  const fields = copyForm(excerpt, links);
  copyTags(excerpt);
  copyActions(excerpt, links);
  dropBrokenCalculations(excerpt, fields);
  copyOutline(excerpt, links);
  copyDestinations(excerpt, links);
  copyLabels(excerpt, pages);
  copyLayers(excerpt);
  copyDescription(excerpt);
  return excerpt.to;
}

function chosen(all: Page[], indexes: number[]): Page[] {
  const pages = new Set<Page>();
  for (const index of indexes) {
    const page = all[index];
    if (!page || pages.has(page)) {
      const fault = page ? 'is asked for twice' : `is not among the document's ${all.length}`;
      throw invalid(`Page ${index + 1} ${fault}. Correct the part's pages.`);
    }
    pages.add(page);
  }
  return [...pages];
}
