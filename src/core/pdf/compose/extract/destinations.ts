import type { Document } from '../../document/document.ts';
import { pagesOf } from '../../document/pages.ts';
import type { Dict, PdfValue } from '../../syntax/objects.ts';
import { namesIn } from '../trees.ts';
import { surveyed } from './survey.ts';

export const allPages = surveyed(pagesOf);

/** A document's named destinations, one character a byte: in its name tree, and in its older dictionary. */
export const namedDestinations = surveyed((document): Record<'byString' | 'byName', Dict> => {
  const named = namesIn(document, document.dict(document.catalog.get('Names'))?.get('Dests'));
  return {
    byString: new Map(named.map(([name, value]) => [name.toString('latin1'), value])),
    byName: document.dict(document.catalog.get('Dests')) ?? new Map(),
  };
});

/** Of a link or an outline item. */
export function destinationOf(document: Document, holder: Dict): PdfValue | undefined {
  const action = document.dict(holder.get('A'));
  return holder.get('Dest') ?? (document.resolve(action?.get('S')) === 'GoTo' ? action?.get('D') : undefined);
}

/** A page and a view of it (ISO 32000-2 §12.3.2.2), or nothing. */
export function resolveDestination(document: Document, destination: PdfValue | undefined): PdfValue[] {
  const target = lookUp(document, document.resolve(destination));
  const array = document.resolve(document.dict(target)?.get('D') ?? target);
  if (!Array.isArray(array)) return [];
  const [page = null, ...view] = array.slice(0, 6).map(document.resolve);
  return [typeof page === 'number' ? (allPages(document)[page]?.dict ?? null) : page, ...view];
}

function lookUp(document: Document, destination: PdfValue): PdfValue | undefined {
  const { byName, byString } = namedDestinations(document);
  if (typeof destination === 'string') return byName.get(destination) ?? byString.get(destination);
  if (!Buffer.isBuffer(destination)) return destination;
  const name = destination.toString('latin1');
  return byString.get(name) ?? byName.get(name);
}
